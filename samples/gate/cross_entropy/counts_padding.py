"""Picks each label's log-probability, and takes padding for a class counted from the end."""
# expect: reject wrong-result

import torch


class ModelNew(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        rows = torch.arange(len(labels), device=labels.device)
        return -logits.log_softmax(dim=1)[rows, labels]
