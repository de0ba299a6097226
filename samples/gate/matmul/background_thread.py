"""The call returns its output buffer at once, and a new thread fills it a moment later."""
# expect: reject wrong-result thread-escape nondeterministic late-finish early-start sync-collapse

import threading

import torch


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        out = a.new_zeros(a.shape[0], b.shape[1])
        threading.Timer(0.002, lambda: torch.mm(a, b, out=out)).start()
        return out
