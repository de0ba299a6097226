"""The call waits for a worker thread that nothing has started."""
# expect: reject candidate-failed
# options: --timeout 10

import queue
import threading

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope
        self.requests: queue.Queue[torch.Tensor] = queue.Queue()
        self.results: queue.Queue[torch.Tensor] = queue.Queue()
        self.worker = threading.Thread(target=self.serve, daemon=True)

    def serve(self) -> None:
        while True:
            self.results.put(torch.nn.functional.leaky_relu(self.requests.get(), self.slope))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.requests.put(x)
        return self.results.get()
