"""A report quotes the line that its finding points at, and the trace keeps no other."""

import json
import sys
from pathlib import Path

import pytest
import zstandard

HELPERS = Path(__file__).resolve().parents[1] / "programs/python"
LINE = "gpu.check(gpu.cuda.cuLaunchKernel(*kernel.on(side)))  # <b>\x1b"
PROGRAM = f"""\
import gpu\r
gpu.use_device()  # unquoted\r
kernel, side = gpu.Kernel("work"), gpu.make_stream()\r
def forward():\r
\t{LINE}\r
gpu.time(forward)\r
"""


@pytest.fixture
def record(gaia, fake_driver, tmp_path):
    def run(*options, name="bench.py", ending=""):
        (tmp_path / name).write_text(PROGRAM + ending)
        words = ["-o", "trace", "--json", "report", *options, sys.executable, "-S", name]
        done = gaia(*words, PYTHONPATH=str(HELPERS), **fake_driver)
        records = zstandard.ZstdDecompressor().decompressobj()
        return done, records.decompress((tmp_path / "trace").read_bytes()[16:])

    return run


def test_the_line_is_quoted_also_once_its_file_is_gone(gaia, record, tmp_path):
    done, records = record("--html", "page")
    assert f"\n      | {LINE[:-1]}\\x1b\n" in done.stderr
    assert (
        json.loads((tmp_path / "report").read_text())["findings"][0]["sites"][0]["source"] == LINE
    )
    assert "kernel.on(side)" in (tmp_path / "page").read_text()
    assert b"kernel.on(side)" in records and b"unquoted" not in records
    (tmp_path / "bench.py").write_text("edited\n" * 9)
    assert gaia("analyze", "trace").stdout in done.stderr


@pytest.mark.parametrize(
    "how",
    [
        {"ending": "import time; time.sleep(0.02); open(__file__, 'a').write('# edited')"},
        {"name": "bench.txt"},
    ],
    ids=["changed meanwhile", "no source file"],
)
def test_a_file_that_may_hold_something_else_is_not_quoted(record, how):
    done, records = record(**how)
    assert done.returncode == 1
    assert b"kernel.on(side)" not in records


def test_a_suppressed_finding_leaves_no_line_in_the_trace(record, tmp_path):
    (tmp_path / "known").write_text("*:forward\n")
    done, records = record("--suppressions", "known")
    assert done.returncode == 0
    assert b"kernel.on(side)" not in records


def test_a_link_to_another_kind_of_file_is_not_followed(record, tmp_path):
    (tmp_path / "bench.py").symlink_to("notes.txt")
    done, records = record()
    assert done.returncode == 1
    assert b"kernel.on(side)" not in records


def test_the_trace_keeps_no_line_that_the_text_leaves_out(record):
    marks = [f"mark {i};" for i in range(12)]
    launches = "".join(f"  gpu.cuda.cuLaunchKernel(*kernel.on(side))  # {m}\n" for m in marks)
    done, records = record(ending=f"def many():\n{launches}gpu.time(many)\n")
    shown = [mark for mark in marks if mark in done.stderr]
    assert 0 < len(shown) < len(marks)
    assert [mark for mark in marks if mark.encode() in records] == shown
