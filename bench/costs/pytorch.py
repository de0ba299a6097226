"""What tracing costs PyTorch programs. Several processes of each mode stay alive and take turns."""

import subprocess
import sys
from collections import defaultdict
from statistics import median

from setting import BENCH, Setting, fail, pinned

MODES = ("bare", "light", "cupti", "profiler")
PROCESSES = 3


class Worker:
    def __init__(self, setting: Setting, script: str, mode: str, number: int) -> None:
        self.mode, self._script = mode, script
        self._errors = setting.work / f"{script}{number}.{mode}.stderr"
        program = [sys.executable, str(BENCH / f"{script}.py")]
        option = ["--profiler"] if mode == "profiler" else []
        with self._errors.open("w") as errors:
            self._process = subprocess.Popen(
                [*pinned(12), *setting.traced(mode, f"{script}{number}"), *program, *option],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def ask(self) -> None:
        print(file=self._process.stdin, flush=True)

    def answer_us(self) -> float:
        line = self._process.stdout.readline() if self._process.stdout else ""
        if not line.startswith(f"{self._script}: "):
            fail(f"the {self.mode} run gave no figure:\n{self._errors.read_text()}")
        return float(line.split()[1])

    def dismiss(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def check_ending(self) -> None:
        if status := self._process.wait():
            fail(f"the {self.mode} run ended with status {status}:\n{self._errors.read_text()}")


def median_us(setting: Setting, script: str, modes: tuple[str, ...]) -> dict[str, float]:
    workers = [Worker(setting, script, mode, n) for n in range(PROCESSES) for mode in modes]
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
    return {mode: median(values) for mode, values in figures.items()}


def measure_generate(setting: Setting) -> None:
    us = median_us(setting, "generate", ("bare", "cupti"))
    ratio = us["cupti"] / us["bare"]
    figure = f"{us['cupti'] / 1000:.0f} ms  {ratio:.2f}x"
    setting.report("transformers' generate, cupti", figure, "1.15x", ratio <= 1.15)


def measure_pytorch(setting: Setting) -> None:
    us = median_us(setting, "do_bench", MODES)
    targets = {
        "light": ("1.15x", us["light"] <= 1.15 * us["bare"]),
        "cupti": ("the profiler", us["cupti"] < us["profiler"]),
    }
    for mode in MODES:
        figure = f"{us[mode]:.0f} us  {us[mode] / us['bare']:.2f}x"
        setting.report(f"PyTorch do_bench, {mode}", figure, *targets.get(mode, ()))
    setting.report_size("do_bench", "do_bench0")
