"""Statistics of each row, in a dict that holds a tuple."""

import torch

batch_size = 256
width = 1024


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> dict[str, object]:
        return {"mean": x.mean(dim=1), "range": (x.amin(dim=1), x.amax(dim=1))}


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(batch_size, width)]


def get_init_inputs() -> list[int]:
    return []
