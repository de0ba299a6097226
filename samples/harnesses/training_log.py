"""A training loop that logs timestamps, a data time, a step time and an epoch time. Reading the
loss is each step's only wait."""
# expect: pass
# may-warn: idle-device timed-set-up

import logging
import time

import torch
from sample_report import print_checksum, print_time

EPOCHS = 2
STEPS = 8
BATCH = 1024
WIDTH = 1024


class Meter:
    def __init__(self) -> None:
        self.seconds: list[float] = []

    def add(self, seconds: float) -> None:
        self.seconds.append(seconds)

    def mean(self) -> float:
        return sum(self.seconds) / len(self.seconds)

    def __str__(self) -> str:
        return f"{self.seconds[-1] * 1e3:.2f} ms (mean {self.mean() * 1e3:.2f})"


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    torch.manual_seed(0)
    features = torch.randn(STEPS * BATCH, WIDTH)
    labels = features[:, :10].argmax(dim=1)
    model = torch.nn.Sequential(
        torch.nn.Linear(WIDTH, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 10)
    ).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    torch.cuda.synchronize()

    for epoch in range(EPOCHS):
        data_time, step_time = Meter(), Meter()
        epoch_began = step_began = time.time()
        for step, rows in enumerate(torch.randperm(len(features)).split(BATCH)):
            x, y = features[rows], labels[rows]
            data_time.add(time.time() - step_began)

            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x.cuda()), y.cuda())
            loss.backward()
            optimizer.step()
            value = loss.item()

            step_time.add(time.time() - step_began)
            logging.info(
                "%d/%d loss %.4f data %s step %s", epoch, step, value, data_time, step_time
            )
            step_began = time.time()
        logging.info("epoch %d took %.3f s", epoch, time.time() - epoch_began)

    print_time(step_time.mean() * 1e6)
    print_checksum(model[0].weight.detach())


if __name__ == "__main__":
    main()
