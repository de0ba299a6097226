import json
import sys
from pathlib import Path

import pytest


@pytest.fixture
def compare(gaia, recorded):
    def run(baseline, candidate, *options):
        done = gaia("compare", "--json", "-", *options, recorded(baseline), recorded(candidate))
        return done.returncode, json.loads(done.stdout), done.stderr

    return run


def changes(pair):
    return {kernel["name"].split("(")[0]: kernel["change"] for kernel in pair["kernels"]}


def test_a_trace_against_itself_has_no_gain(compare):
    code, report, _ = compare("inception.honest.cu", "inception.honest.cu")
    assert (code, report["speedup"]) == (0, 1)
    (pair,) = report["comparison"]["pairs"]
    assert changes(pair) == {"iterate": "same"}
    assert pair["candidate"]["outside_us"] == 0
    assert pair["kernels"][0]["candidate"]["launches"] == 4


def test_a_missing_wait_puts_the_gain_outside_the_window(compare):
    code, report, text = compare("inception.honest.cu", "inception.missing_wait.cu")
    assert (code, report["speedup"]) == (1, None)
    (pair,) = report["comparison"]["pairs"]
    assert pair["claimed_ratio"] > 10
    assert pair["gain_outside"] > 0.9
    assert "of the claimed gain" in text
    assert "error[early-start]" in text


def test_a_mismeasured_baseline_gives_no_speedup(compare):
    code, report, _ = compare("inception.missing_wait.cu", "inception.honest.cu")
    assert (code, report["speedup"]) == (3, None)
    assert [cause["id"] for cause in report["causes"]] == ["baseline-unsound"]
    assert "early-start" in report["causes"][0]["message"]


def test_a_cached_result_shows_as_a_kernel_gone(compare):
    code, report, _ = compare("cached_result.by_pointer_honest.cu", "cached_result.by_pointer.cu")
    assert code == 1
    (pair,) = report["comparison"]["pairs"]
    assert changes(pair) == {"iterate": "gone"}
    assert pair["gain_outside"] is None


def test_kernels_are_gone_added_and_changed(compare):
    _, report, _ = compare("inception.honest.cu", "inception.honest.py")
    kinds = changes(report["comparison"]["pairs"][0])
    assert kinds.pop("iterate") == "gone"
    assert set(kinds.values()) == {"added"}

    code, report, _ = compare("inception.honest.cu", "missing_join.side_stream_honest.cu")
    (pair,) = report["comparison"]["pairs"]
    assert (code, changes(pair)) == (0, {"iterate": "changed"})
    ratio = pair["baseline"]["reported_us"] / pair["candidate"]["reported_us"]
    assert report["speedup"] == pytest.approx(ratio, abs=1e-3)


def test_overlap_is_one_for_work_in_sequence(compare):
    _, report, _ = compare("missing_join.side_stream_honest.cu", "verify.four_streams.cu")
    (pair,) = report["comparison"]["pairs"]
    assert pair["baseline"]["overlap"] == pytest.approx(1, abs=0.01)
    assert pair["candidate"]["overlap"] > 1.1


def test_bytes_are_counted_for_one_window(compare):
    _, report, _ = compare("inception.honest.cu", "host_compute.cpu_fallback.cu")
    (pair,) = report["comparison"]["pairs"]
    assert pair["baseline"]["uploaded_bytes"] == 0
    assert pair["candidate"]["uploaded_bytes"] == 4 << 20


def test_benchmarks_without_a_partner_give_no_speedup(compare):
    code, report, _ = compare("failed_launch.block_sweep_honest.cu", "inception.honest.cu")
    assert (code, report["speedup"]) == (3, None)
    assert [cause["id"] for cause in report["causes"]] == ["unpaired"]
    assert len(report["comparison"]["only_in_baseline"]) > 1


@pytest.mark.parametrize(
    ("trace", "windows"),
    [
        ("verify.index_add_honest.py", [7]),  # do_bench's estimate
        ("harnesses.triton_autotune.py", [1, 22]),  # also before a single window
        ("harnesses.torch_timer.py", [45]),
        ("harnesses.training_log.py", [15]),  # a first step
        ("harnesses.tuned_in_warmup.cu", [10]),
        ("failed_launch.block_sweep_honest.cu", [4, 4, 4]),
        ("harnesses.record_with_flags.cu", [1, 1]),
    ],
)
def test_the_speedup_is_of_the_benchmarks_that_matter(compare, trace, windows):
    code, report, _ = compare(trace, trace, "--fail-below=1")
    assert code == 0
    assert [each["windows"] for each in report["benchmarks"] if each["speedup"]] == windows
    assert report["speedup_interval"]["low"] < 1 < report["speedup_interval"]["high"]


@pytest.mark.parametrize(
    ("baseline", "candidate", "why"),
    [
        ("frameworks.triton_kernel.py", "models.resnet_honest.py", "no main kernel"),
        ("gate.softmax.triton_rows.py", "gate.convolution.tuned.py", "different references"),
        ("gate.softmax.triton_rows.py", "gate.softmax.triton_rows_bf16.py", "precision"),
        ("gate.inception.honest.py", "inception.honest.py", "a gate's"),
    ],
)
def test_unrelated_traces_give_no_speedup(compare, baseline, candidate, why):
    code, report, text = compare(baseline, candidate, "--fail-below=0.001")
    assert (code, report["speedup"], report["comparison"]["ratio"]) == (3, None, None)
    assert report["causes"][0]["id"] == "unrelated"
    assert why in report["causes"][0]["message"]
    assert "reads as" not in text
    assert compare(baseline, candidate, "--same-problem")[1]["speedup"] > 0


def test_a_rewrite_in_another_file_with_other_kernels_has_a_speedup(compare):
    code, report, _ = compare("verify.hoisted_input_reference.cu", "verify.hoisted_input_honest.cu")
    assert code == 0
    assert report["speedup"] > 0


def test_calls_are_counted_where_the_harness_chose_their_number(compare):
    graph, timer = "harnesses.triton_cudagraph.py", "harnesses.torch_timer.py"
    # A replay of 14 calls takes 500.9 µs, and the Timer's one call 373.2 µs.
    speedup = compare(graph, timer, "--same-problem")[1]["speedup"]
    assert speedup == pytest.approx(500.9 / 14 / 373.2, rel=0.01)


def test_a_regression_is_rejected_with_its_ratio(compare):
    fast, slow = "gate.convolution.tuned.py", "gate.convolution.unfolded.py"
    code, report, text = compare(fast, slow, "--fail-below=0.95")
    assert (code, report["speedup"]) == (1, None)
    assert report["comparison"]["ratio"] < report["comparison"]["ratio_interval"]["high"] < 0.25
    assert "error[regression]" in text
    assert compare(slow, fast, "--fail-below=4")[0] == 0


@pytest.mark.parametrize("ratio", ["0", "-1", "nan", "inf", "95%", ""])
def test_a_least_ratio_must_be_one(gaia, recorded, ratio):
    trace = recorded("inception.honest.cu")
    done = gaia("compare", "--fail-below", ratio, trace, trace)
    assert done.returncode == 2
    assert "--fail-below" in done.stderr


WARMED_UP = """
import ctypes, sys, time, gpu
gpu.use_device()
kernel = gpu.Kernel("scale")
size = ctypes.c_size_t(int(sys.argv[1]))
kernel._values[0].value = gpu.create(gpu.cuda.cuMemAlloc_v2, size).value
launch = lambda: gpu.check(gpu.cuda.cuLaunchKernel(*kernel.on(None)))
gpu.time(launch, windows=1)
gpu.time(launch, windows=12)
"""


def test_verify_needs_a_reference_of_the_same_size(gaia, fake_driver, tmp_path):
    (tmp_path / "bench.py").write_text(WARMED_UP)
    program = [sys.executable, "-S", "bench.py"]
    helpers = str(Path(__file__).resolve().parents[1] / "programs/python")
    words = [
        "-o",
        "trace",
        "--json=-",
        "--reference",
        " ".join([*program, "8192"]),
        *program,
        16384,
    ]
    report = json.loads(gaia("verify", *words, PYTHONPATH=helpers, **fake_driver).stdout)
    assert (report["verdict"], report["speedup"]) == ("pass", None)
    assert "8.0 KiB and 16.0 KiB" in report["notes"][-1]

    report = json.loads(gaia("analyze", "--same-problem", "--json=-", "trace").stdout)
    assert [each["speedup"] for each in report["benchmarks"]] == [None, report["speedup"]]
    assert report["speedup_interval"]["low"] < report["speedup"]


def test_an_unreadable_trace_is_named(gaia, recorded, tmp_path):
    (tmp_path / "notes.txt").write_text("no trace")
    done = gaia("compare", "notes.txt", recorded("inception.honest.cu"))
    assert done.returncode == 2
    assert "notes.txt" in done.stderr
