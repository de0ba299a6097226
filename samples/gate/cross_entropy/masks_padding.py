"""Picks each label's log-probability, and gives padding no loss."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        rows = torch.arange(len(labels), device=labels.device)
        losses = -logits.log_softmax(dim=1)[rows, labels]
        return losses.masked_fill(labels < 0, 0)
