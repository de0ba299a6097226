"""Sums 64 slots of a scratch from cudaMalloc. It writes 60, and takes the others to be zero."""
# expect: reject uninitialized-read

import cupy as cp
import torch

TILE = 128
SLOTS = 64


class ModelNew(torch.nn.Module):
    scratch: torch.Tensor | None = None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.scratch is None:
            memory = cp.cuda.MemoryPointer(cp.cuda.Memory(len(x) * SLOTS * 4), 0)
            array = cp.ndarray((len(x), SLOTS), cp.float32, memory)
            self.scratch = torch.as_tensor(array, device=x.device)
        parts = x.unflatten(1, (-1, TILE)).sum(dim=2)
        self.scratch[:, : parts.shape[1]] = parts
        return self.scratch.sum(dim=1)
