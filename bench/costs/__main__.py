"""Measures what gaia-trace costs, against its targets.

Exits 0 if they all hold, 1 if one is missed, 2 if a run fails, and 77 without a GPU.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from analyzer import measure_analysis
from batches import measure_batches, measure_builds, measure_memory
from launches import measure_loop, measure_start, measure_threads
from pytorch import measure_generate, measure_pytorch
from setting import BENCH, Setting

PARTS = {
    "start": measure_start,
    "loop": measure_loop,
    "threads": measure_threads,
    "pytorch": measure_pytorch,
    "generate": measure_generate,
    "analyze": measure_analysis,
    "batch": measure_batches,
    "builds": measure_builds,
    "memory": measure_memory,
}
SKIPPED = 77


def gpu_name() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    run = subprocess.run(query, capture_output=True, text=True) if shutil.which(query[0]) else None
    return run.stdout.partition("\n")[0] if run and run.returncode == 0 else ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/overhead", description=__doc__)
    built = BENCH.parent / "build/bin/gaia-trace"
    parser.add_argument("--tool", default=str(built) if built.exists() else "gaia-trace")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each mode")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="for gate")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    parts = arguments.parts or list(PARTS)
    if unknown := set(parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    if arguments.rounds < 1:
        parser.error("--rounds needs a positive number")
    if (tool := shutil.which(arguments.tool)) is None:
        parser.error(f"cannot run {arguments.tool}: build it, or name it with --tool")
    without_gpu = {"analyze", "batch", "memory"} if arguments.device == "cpu" else {"analyze"}
    if set(parts) - without_gpu:
        if not (gpu := gpu_name()):
            others = "`analyze` needs none, nor do `batch` and `memory` with --device cpu"
            print(f"overhead: skipped: no NVIDIA GPU; {others}", file=sys.stderr)
            return SKIPPED
        if not shutil.which("nvcc"):
            parser.error("nvcc is not on PATH")
        print(f"{gpu}; medians of {arguments.rounds} rounds")

    with tempfile.TemporaryDirectory() as work:
        setting = Setting(Path(tool).resolve(), Path(work), arguments.rounds, arguments.device)
        for part in parts:
            PARTS[part](setting)
    return 1 if setting.missed else 0


if __name__ == "__main__":
    sys.exit(main())
