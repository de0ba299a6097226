"""What tracing costs do_bench.py. Several processes of each mode stay alive and take turns."""

import subprocess
import sys
from collections import defaultdict
from statistics import median

from setting import BENCH, Setting, fail, pinned

MODES = ("bare", "light", "cupti", "profiler")
PROCESSES = 3


class Worker:
    def __init__(self, setting: Setting, mode: str, number: int) -> None:
        self.mode = mode
        self._errors = setting.work / f"pytorch{number}.{mode}.stderr"
        program = [sys.executable, str(BENCH / "do_bench.py")]
        option = ["--profiler"] if mode == "profiler" else []
        with self._errors.open("w") as errors:
            self._process = subprocess.Popen(
                [*pinned(12), *setting.traced(mode, f"pytorch{number}"), *program, *option],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def ask(self) -> None:
        print(file=self._process.stdin, flush=True)

    def answer_us(self) -> float:
        line = self._process.stdout.readline() if self._process.stdout else ""
        if not line.startswith("do_bench: "):
            fail(f"the {self.mode} run gave no figure:\n{self._errors.read_text()}")
        return float(line.split()[1])

    def dismiss(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def check_ending(self) -> None:
        if status := self._process.wait():
            fail(f"the {self.mode} run ended with status {status}:\n{self._errors.read_text()}")


def measure_pytorch(setting: Setting) -> None:
    workers = [Worker(setting, mode, number) for number in range(PROCESSES) for mode in MODES]
    # They warm up together.
    for worker in workers:
        worker.ask()
    for worker in workers:
        worker.answer_us()
    figures = defaultdict(list)
    for _ in range(setting.rounds):
        for worker in workers:
            worker.ask()
            figures[worker.mode].append(worker.answer_us())
    for worker in workers:
        worker.dismiss()
    for worker in workers:
        worker.check_ending()

    us = {mode: median(values) for mode, values in figures.items()}
    targets = {
        "light": ("1.15x", us["light"] <= 1.15 * us["bare"]),
        "cupti": ("the profiler", us["cupti"] < us["profiler"]),
    }
    for mode in MODES:
        figure = f"{us[mode]:.0f} us  {us[mode] / us['bare']:.2f}x"
        setting.report(f"PyTorch do_bench, {mode}", figure, *targets.get(mode, ()))
    setting.report_size("do_bench", "pytorch0")
