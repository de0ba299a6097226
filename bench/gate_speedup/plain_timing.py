"""The yardstick: PyTorch's own events behind a backlog, with a cold L2, all in one process.

Prints the median microseconds of each problem's models, as JSON.
"""

import ctypes
import importlib.util
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import torch

ROUNDS = 40
BACKLOG_CYCLES = 8_000_000


def load(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"{path.parent.name}_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def window_us(model: Any, inputs: list[torch.Tensor], flush: torch.Tensor) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # A kernel can mark lines to outlast a flush.
    ctypes.CDLL("libcuda.so.1").cuCtxResetPersistingL2Cache()
    flush.zero_()
    torch.cuda._sleep(BACKLOG_CYCLES)
    start.record()
    model(*inputs)
    stop.record()
    stop.synchronize()
    return 1000 * float(start.elapsed_time(stop))


def time_models(folder: Path, flush: torch.Tensor) -> dict[str, float]:
    reference = load(folder / "reference.py")
    models = {path.stem: load(path).ModelNew() for path in sorted(folder.glob("in_*.py"))}
    models["eager"] = reference.Model()
    models["inductor"] = torch.compile(reference.Model(), dynamic=False)
    times = {}
    for name, model in models.items():
        with torch.device("cuda"):
            inputs = reference.get_inputs()
        times[name] = statistics.median(window_us(model, inputs, flush) for _ in range(ROUNDS))
    return times


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    flush = torch.empty(256 << 20, dtype=torch.uint8, device="cuda")
    print(json.dumps({Path(each).name: time_models(Path(each), flush) for each in sys.argv[1:]}))
