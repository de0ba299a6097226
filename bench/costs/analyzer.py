"""The speed and memory of `analyze`, on made-up traces. It needs no GPU."""

import os
import subprocess
from pathlib import Path
from statistics import median

from setting import Setting, fail, pinned

PASS, REJECT = 0, 1
MILLION = 1_000_000
# The shapes of synthetic_trace.cpp, with their launches and their verdicts.
CASES = [
    ("loop", MILLION, PASS),
    ("loop", 10 * MILLION, PASS),
    ("one-window", MILLION, PASS),
    ("unjoined-stream", MILLION, REJECT),
    ("event-windows", MILLION, PASS),
    ("clock-windows", MILLION, PASS),
    ("tiny-windows", MILLION, PASS),
    ("joined-streams", MILLION, PASS),
    ("early-streams", MILLION, REJECT),
    ("blocking-streams", MILLION, PASS),
    ("sweep", MILLION, PASS),
]


def analyze(setting: Setting, trace: Path, verdict: int) -> tuple[float, int]:
    """Gives the processor's seconds and the peak of resident bytes."""
    command = [*pinned(1), str(setting.tool), "analyze", str(trace)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != verdict:
        fail(f"analyze ended with status {process.returncode} on {trace.name}, not {verdict}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def measure_analysis(setting: Setting) -> None:
    generator = setting.tool.parent.parent / "bench/synthetic-trace"
    if not generator.exists():
        fail(f"there is no {generator}: `analyze` is measured in a build tree with its tests")
    for shape, launches, verdict in CASES:
        for mode in ("light", "cupti"):
            trace = setting.work / f"{shape}.{mode}.gaiatrace"
            records = int(subprocess.check_output([generator, shape, str(launches), mode, trace]))
            seconds, peaks = zip(
                *(analyze(setting, trace, verdict) for _ in range(setting.rounds)), strict=True
            )
            rate = records / median(seconds) / MILLION
            best = records / min(seconds) / MILLION
            size = max(peaks) / records
            setting.report(
                f"analyze {shape}, {launches // MILLION}M launches, {mode}",
                f"{rate:.1f}M/s (best {best:.1f})  {size:.0f} B a record",
                "2M, 100 B",
                rate >= 2 and size <= 100,
            )
