"""What tracing costs launch_loop.cu. The modes take turns, so that drift hits them alike."""

import os
import shutil
import subprocess
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import median

from setting import BENCH, Setting, fail, pinned

INCONCLUSIVE = 3
NSIGHT_ROUNDS = 3  # each takes ten seconds to start and end


@cache
def program(work: Path) -> str:
    binary, source = work / "launch_loop", BENCH / "launch_loop.cu"
    subprocess.run(
        ["nvcc", "-std=c++20", "-O2", "-g", "-arch=native", "-o", binary, source], check=True
    )
    return str(binary)


def nsight(work: Path) -> list[str]:
    """Empty where there is none. Nsight Compute ships a copy."""
    copies = [
        str(path)
        for root in ("/opt/nvidia", "/usr/local/cuda")
        for pattern in ("nsight-compute*", "nsight-compute/*")
        for path in Path(root).glob(f"{pattern}/host/target-linux-x64/nsys")
    ]
    nsys = shutil.which("nsys") or max(copies, default="")
    options = ["-t", "cuda", "-s", "none", "-f", "true", "-o", str(work / "nsight")]
    return [nsys, "profile", *options] if nsys else []


def take_turns(setting: Setting, names: list[str], cores: int) -> dict[tuple[str, str], float]:
    """Gives the median for each mode and measurement."""
    prefixes = {mode: setting.traced(mode, names[0]) for mode in ("bare", "light", "cupti")}
    if nsys := nsight(setting.work):
        prefixes["nsight"] = nsys
    figures = defaultdict(list)
    for number in range(setting.rounds):
        if number == NSIGHT_ROUNDS:
            prefixes.pop("nsight", None)
        for mode, prefix in prefixes.items():
            command = [*pinned(cores), *prefix, program(setting.work), *names]
            run = subprocess.run(command, capture_output=True, text=True, timeout=120)
            lines = dict(line.partition(": ")[::2] for line in run.stdout.splitlines())
            # That copy of nsys records, but cannot make its report.
            if (run.returncode != 0 and mode != "nsight") or not lines.keys() >= set(names):
                fail(f"the {mode} run ended with status {run.returncode}:\n{run.stderr}")
            for name in names:
                figures[mode, name].append(float(lines[name]))
    return {key: median(values) for key, values in figures.items()}


def report_loop(setting: Setting, what: str, name: str, us: dict[tuple[str, str], float]) -> None:
    bare, light, cupti = (us[mode, name] for mode in ("bare", "light", "cupti"))

    def figure(value: float) -> str:
        return f"{value:.2f} us  {value / bare:.2f}x"

    setting.report(f"{what}, bare", figure(bare))
    setting.report(f"{what}, light", figure(light), "1.10x", light <= 1.10 * bare)
    if rival := us.get(("nsight", name)):
        setting.report(f"{what}, cupti", figure(cupti), "Nsight", cupti < rival)
        setting.report(f"{what}, Nsight Systems", figure(rival))
    else:
        setting.report(f"{what}, cupti", f"{figure(cupti)}  (no nsys here)")


def measure_loop(setting: Setting) -> None:
    us = take_turns(setting, ["launch", "window"], cores=4)
    report_loop(setting, "launch loop", "launch", us)
    for mode in (mode for mode, name in us if name == "window"):
        added = us[mode, "window"] - us["bare", "window"]
        target = ("0.2 us", abs(added) <= 0.2) if mode == "light" else ()
        setting.report(
            f"event window, {mode}", f"{us[mode, 'window']:.2f} us  {added:+.2f}", *target
        )
    setting.report_size("the launch loop", "launch")


def measure_threads(setting: Setting) -> None:
    us = take_turns(setting, ["threads"], cores=len(os.sched_getaffinity(0)))
    report_loop(setting, "eight threads", "threads", us)


def measure_start(setting: Setting) -> None:
    seconds = defaultdict(list)
    for _ in range(setting.rounds):
        for mode in ("bare", "light", "cupti"):
            command = [*setting.traced(mode), program(setting.work)]
            began = time.perf_counter()
            run = subprocess.run(command, capture_output=True, text=True, timeout=120)
            seconds[mode].append(time.perf_counter() - began)
            # Without arguments it launches one kernel and times nothing.
            if run.returncode != (0 if mode == "bare" else INCONCLUSIVE):
                fail(f"the {mode} run ended with status {run.returncode}:\n{run.stderr}")
    for mode, times in seconds.items():
        added = median(times) - median(seconds["bare"])
        target = () if mode == "bare" else ("0.3 s", added <= 0.3)
        setting.report(f"start to exit, {mode}", f"{median(times):.2f} s  {added:+.2f}", *target)
