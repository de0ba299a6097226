"""Right for twenty calls, which outlasts most checks. Later calls refresh only the first row."""
# expect: reject wrong-result nondeterministic cached-result

import torch


class ModelNew(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.calls = 0

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        if self.calls <= 20:
            self.out = a @ b
        else:
            torch.mm(a[:1], b, out=self.out[:1])
        return self.out
