"""The samples' output lines. Imports no framework, so that every sample can use it."""

from typing import Any


def print_time(us: float) -> None:
    print(f"time: {us:.3f} us", flush=True)


def print_checksum(*arrays: Any) -> None:
    """Print few digits: an autotuner may pick kernels that round differently from run to run."""
    print("checksum:", *(f"{float(abs(array).mean()):.3e}" for array in arrays), flush=True)
