"""How many candidates `gate` judges in a second, and what that does to their figures."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median, quantiles
from typing import Any

from candidates import Pair, write_pairs
from setting import Setting, fail

CANDIDATES, REFERENCES, BUILDS = 60, 20, 8
# From the start of the batch to its end, with each of the four block sizes.
ONE_AT_A_TIME = (0, 21, 38, 59)
LONG_BATCH, SETTLED_AFTER, SAMPLED = 500, 100, 50
_PROBE_SECONDS = 0.001


@dataclass
class Batch:
    seconds: float = 0
    reports: dict[int, dict[str, Any]] = field(default_factory=dict)
    resident_bytes: list[int] = field(default_factory=list)  # after each result

    @property
    def rate(self) -> float:
        return len(self.reports) / self.seconds


def _gate(setting: Setting, *words: object) -> list[str]:
    command = [setting.tool, "gate", "--python", sys.executable, "--device", setting.device]
    return [str(word) for word in (*command, *words)]


def _language(setting: Setting) -> str:
    return "triton" if setting.device == "cuda" else "pytorch"


def _check(setting: Setting, report: dict[str, Any]) -> None:
    """A rate of candidates that were not checked in full would mean nothing."""
    if not (report["verdict"] == "pass" if setting.device == "cuda" else report.get("correct")):
        fail(f"an honest candidate did not pass: {report.get('error') or report['feedback']}")


def _lasting_bytes(pid: int) -> int:
    """Of a process and its descendants, without the workers, which hold a file for their stacks."""
    try:
        fields = Path(f"/proc/{pid}/statm").read_text().split()
        links = [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [int(c) for task in tasks for c in (task / "children").read_text().split()]
    except OSError:
        return 0
    if any(link.endswith("-stacks") for link in links):
        return 0
    own = (int(fields[1]) - int(fields[2])) * os.sysconf("SC_PAGE_SIZE")
    return own + sum(map(_lasting_bytes, children))


def run_batch(setting: Setting, pairs: list[Pair]) -> Batch:
    manifest = setting.work / "manifest.jsonl"
    entries = (
        {"id": number, "reference": str(pair.reference), "candidate": str(pair.candidate)}
        for number, pair in enumerate(pairs)
    )
    manifest.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    batch, start = Batch(), time.monotonic()
    command = _gate(setting, "--batch", manifest)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tool:
        for report in map(json.loads, tool.stdout or ()):
            batch.reports[report["id"]] = report
            batch.resident_bytes.append(_lasting_bytes(tool.pid))
    batch.seconds = time.monotonic() - start
    if len(batch.reports) != len(pairs):
        fail(f"the batch ended with status {tool.returncode} after {len(batch.reports)} results")
    for report in batch.reports.values():
        _check(setting, report)
    return batch


@contextlib.contextmanager
def _holds_of(gpu: str) -> Iterator[list[float]]:
    """The seconds of each stretch in which a gate has that GPU alone, as its lock shows them."""
    holds: list[float] = []
    is_over = threading.Event()
    name = gpu.removeprefix("GPU-").replace("-", "")

    def probe() -> None:
        with open(f"/tmp/gaia-trace-{name}-room.lock") as room:
            last_free, was_held = time.monotonic(), False
            while not is_over.wait(_PROBE_SECONDS):
                try:
                    fcntl.flock(room, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    was_held = True
                    continue
                fcntl.flock(room, fcntl.LOCK_UN)
                if was_held:
                    holds.append(time.monotonic() - last_free)
                last_free, was_held = time.monotonic(), False

    with ThreadPoolExecutor(1) as pool:
        probing = pool.submit(probe)
        try:
            yield holds
        finally:
            is_over.set()
        probing.result()


def _report_rate(setting: Setting, what: str, batch: Batch, least: float) -> None:
    figure = f"{batch.rate:.2f} a second  {batch.seconds:.0f} s"
    target = (least, batch.rate >= least) if setting.device == "cuda" else ()
    setting.report(what, figure, *target)


def measure_batches(setting: Setting) -> None:
    pairs = write_pairs(setting.work / "one", _language(setting), CANDIDATES)
    full = run_batch(setting, pairs)
    _report_rate(setting, f"{CANDIDATES} candidates of one reference", full, 1)
    mixed = write_pairs(setting.work / "many", _language(setting), CANDIDATES, REFERENCES)
    _report_rate(setting, f"the same over {REFERENCES} references", run_batch(setting, mixed), 0.5)
    if setting.device == "cuda":
        _compare_with_single(setting, pairs, full)


def _compare_with_single(setting: Setting, pairs: list[Pair], full: Batch) -> None:
    seconds, alone, errors = [], [], []
    for number in ONE_AT_A_TIME:
        pair, trace = pairs[number], setting.work / "single.gaiatrace"
        command = _gate(setting, "--json", "-", "-o", trace, pair.reference, pair.candidate)
        with _holds_of(full.reports[0]["gpu"]) as holds:
            start = time.monotonic()
            ended = subprocess.run(command, capture_output=True, text=True)
            seconds.append(time.monotonic() - start)
        if not ended.stdout:
            fail(ended.stderr)
        _check(setting, report := json.loads(ended.stdout))
        alone.append(sum(holds))
        errors.append(abs(full.reports[number]["speedup"] / report["speedup"] - 1))
    held, single, worst = mean(alone), median(seconds), max(errors)
    figure = f"{held:.3f} s  ({min(alone):.3f} to {max(alone):.3f})"
    setting.report("the GPU alone, for one candidate", figure, 0.25, 0 < held <= 0.25)
    setting.report("one candidate by itself", f"{single:.1f} s", 9, single <= 9)
    setting.report("its speed-up in the full batch", f"{worst:.1%} off", "5%", worst <= 0.05)


def measure_builds(setting: Setting) -> None:
    """Against the same builds side by side with no gate, which only the cores limit."""
    pairs = write_pairs(setting.work / "inline", "inline", BUILDS)
    variables = {
        **os.environ,
        "PATH": os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)]),
        "TORCH_EXTENSIONS_DIR": str(setting.work / "extensions"),
    }
    start = time.monotonic()
    builds = [subprocess.Popen([sys.executable, pair.candidate], env=variables) for pair in pairs]
    if any([build.wait() for build in builds]):
        fail("a load_inline candidate does not build")
    bare, judged = time.monotonic() - start, run_batch(setting, pairs).seconds
    figure = f"{judged:.0f} s; their builds alone, {bare:.0f} s"
    setting.report(f"{len(pairs)} load_inline candidates", figure, "1.5x", judged <= 1.5 * bare)


def measure_memory(setting: Setting) -> None:
    pairs = write_pairs(setting.work / "long", _language(setting), LONG_BATCH)
    batch = run_batch(setting, pairs)
    # The lower quartile, since a worker that has only just been forked is counted too.
    early, late = (
        quantiles(batch.resident_bytes[end - SAMPLED : end])[0]
        for end in (SETTLED_AFTER, LONG_BATCH)
    )
    figure = f"{early / 2**20:.0f} MiB, then {late / 2**20:.0f} MiB"
    what = f"memory after {SETTLED_AFTER} and {LONG_BATCH} candidates"
    setting.report(what, figure, "+5%", 0 < late <= 1.05 * early)
    _report_rate(setting, f"those {LONG_BATCH} candidates", batch, 1)
