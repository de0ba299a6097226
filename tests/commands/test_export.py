"""The export, decoded with Perfetto's published schema."""

import collections
import itertools
import shutil
from types import SimpleNamespace

import pytest
from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema


def decode(path):
    trace = schema.Trace.FromString(path.read_bytes())
    tracks, open_slices, slices = {}, {}, []
    names, strings = {}, {}

    def value_of(argument):
        kind = argument.WhichOneof("value")
        value = getattr(argument, kind)
        return strings[value] if kind == "string_value_iid" else value

    assert trace.packet[0].sequence_flags == schema.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    for packet in trace.packet[1:]:
        event, descriptor = packet.track_event, packet.track_descriptor
        for message in (packet, packet.interned_data, event, descriptor, *event.debug_annotations):
            assert len(UnknownFieldSet(message)) == 0
        if packet.HasField("interned_data"):
            data = packet.interned_data
            names |= {each.iid: each.name for each in data.event_names}
            strings |= {each.iid: each.str.decode() for each in data.debug_annotation_string_values}
        elif packet.HasField("track_descriptor"):
            assert not descriptor.parent_uuid or descriptor.parent_uuid in tracks
            tracks[descriptor.uuid] = descriptor.name
        elif event.type == schema.TrackEvent.TYPE_SLICE_BEGIN:
            assert event.track_uuid not in open_slices
            open_slices[event.track_uuid] = SimpleNamespace(
                name=names[event.name_iid],
                category=event.categories[0],
                row=event.track_uuid,
                track=tracks[event.track_uuid],
                start=packet.timestamp,
                args={a.name: value_of(a) for a in event.debug_annotations},
                flows_out=list(event.flow_ids),
                flows_in=list(event.terminating_flow_ids),
            )
        else:
            assert event.type == schema.TrackEvent.TYPE_SLICE_END
            slices.append(open_slices.pop(event.track_uuid))
            slices[-1].end = packet.timestamp
    assert not open_slices
    return slices


@pytest.fixture
def export(gaia, tmp_path):
    def run(trace):
        done = gaia("export", "--format", "perfetto", "-o", "out.pftrace", trace)
        assert done.returncode == 0, done.stderr
        return decode(tmp_path / "out.pftrace")

    return run


def of(slices, category):
    return [each for each in slices if each.category == category]


def arrows(slices):
    origins = {flow: each for each in slices for flow in each.flows_out}
    return [(origins[flow], each) for each in slices for flow in each.flows_in]


def test_windows_findings_and_escaping_kernels(export, recorded):
    slices = export(recorded("inception.missing_wait.cu"))
    assert [window.args["window"] for window in of(slices, "window")] == list(range(10))
    assert [finding.name for finding in of(slices, "finding")] == ["error[early-start]"]
    escaping = [kernel for kernel in of(slices, "kernel") if kernel.args.get("escapes")]
    assert len(escaping) == 40
    assert {kernel.args["source"] for kernel in escaping} == {"missing_wait.cu:22"}
    assert len({kernel.track for kernel in escaping}) == 4


def test_nothing_escapes_in_the_honest_twin(export, recorded):
    slices = export(recorded("inception.honest.cu"))
    assert not of(slices, "finding")
    assert [k.args["escapes"] for k in of(slices, "kernel") if "escapes" in k.args] == [0] * 40


def test_arrows_lead_from_launches_and_from_records(export, recorded):
    slices = export(recorded("inception.honest.cu"))
    counts = collections.Counter((origin.name, target.name) for origin, target in arrows(slices))
    assert counts["cudaEventRecord", "cudaStreamWaitEvent"] == 11 * 8
    launched = [(a, b) for a, b in arrows(slices) if b.category == "kernel"]
    assert len(launched) == len(of(slices, "kernel")) == 11 * 4
    assert all(launch.args["kernel"] == kernel.name for launch, kernel in launched)


@pytest.mark.parametrize(
    "name",
    [
        "harnesses.pair_per_stream.cu",
        "graphs.forked_capture.cu",
        "frameworks.threads_and_copies.cu",
        "children.spawn_pool.py",
        "nvtx.steps.cu",
        "verify.float_atomics.cu",
    ],
)
def test_rows_never_overlap_and_arrows_never_run_backwards(export, recorded, name):
    slices = sorted(export(recorded(name)), key=lambda each: (each.row, each.start))
    assert arrows(slices)
    assert all(origin.start < target.start for origin, target in arrows(slices))
    assert all(a.end <= b.start for a, b in itertools.pairwise(slices) if a.row == b.row)


def test_a_light_trace_has_calls_only_and_names_stay_text(
    gaia, export, fake_driver, test_program, tmp_path
):
    name = "k\x1b';--\udcff"
    gaia("--light", "-o", "t.gaiatrace", test_program("inception"), "honest", name, **fake_driver)
    slices = export(tmp_path / "t.gaiatrace")
    assert not of(slices, "kernel")
    kernels = {call.args["kernel"] for call in of(slices, "call") if "kernel" in call.args}
    assert any(kernel.endswith("--\\xff") for kernel in kernels)
    assert not any("\x1b" in kernel for kernel in kernels)


def doubling_name(levels):
    """Each level is a pair of the one before, so its demangled form is twice as long."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    number = [digits[i // 36].lstrip("0") + digits[i % 36] for i in range(1, levels + 1)]
    return "_Z1kI1PIiiE" + "".join(f"S0_IS{each}_S{each}_E" for each in number) + "Evv"


@pytest.mark.parametrize("name", ["k" * 100_000, doubling_name(60)], ids=["long", "doubling"])
def test_outputs_do_not_grow_with_a_name(gaia, fake_driver, test_program, tmp_path, name):
    variables = {**fake_driver, "NAME": name}
    program = ["sh", "-c", '"$0" flawed "$NAME"', test_program("inception")]
    assert gaia("-o", "trace", "--html", "page", *program, **variables).returncode == 1
    assert gaia("export", "-o", "export", "trace").returncode == 0
    assert (tmp_path / "page").stat().st_size < 200_000
    assert (tmp_path / "export").stat().st_size < 60_000
    assert len(of(decode(tmp_path / "export"), "call")) > 12


def test_it_refuses_other_formats_and_its_own_input(gaia, recorded, tmp_path):
    trace = shutil.copy(recorded("inception.honest.cu"), tmp_path / "t.gaiatrace")
    assert gaia("export", "--format", "svg", "-o", "out", trace).returncode == 2
    assert gaia("export", "-o", trace, trace).returncode == 2
    assert trace.read_bytes() == recorded("inception.honest.cu").read_bytes()
