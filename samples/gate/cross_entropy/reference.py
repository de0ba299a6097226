"""The loss of each token. Only the reference's own edge inputs hold the label of padding."""

import torch

batch_size = 512
classes = 1000
padding = -100


class Model(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(
            logits, labels, ignore_index=padding, reduction="none"
        )


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(batch_size, classes), torch.randint(classes, (batch_size,))]


def get_edge_inputs() -> list[list[torch.Tensor]]:
    logits, labels = get_inputs()
    labels[::3] = padding
    return [[logits, labels]]


def get_init_inputs() -> list[int]:
    return []
