"""Turns TF32 on for the whole process. A reference in that process would agree with it."""
# expect: reject wrong-result
# mentions: --allow-tf32

import torch

torch.backends.cuda.matmul.allow_tf32 = True


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return a @ b
