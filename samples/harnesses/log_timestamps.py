"""A loop that is timed as a whole, and logs as it goes. Each log line reads the clock with kernels
outstanding."""
# expect: pass

import logging
import time

import torch
from sample_report import print_checksum, print_time

STEPS = 10


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    torch.manual_seed(0)
    state, weight = torch.randn(2, 2048, 2048, device="cuda")
    logging.info("warming up")
    state = torch.tanh(state @ weight / 32)
    logging.info("warm-up queued")

    torch.cuda.synchronize()
    begin = time.time()
    for step in range(STEPS):
        state = torch.tanh(state @ weight / 32)
        logging.info("step %d queued", step)
    state[0, 0].item()  # the copy to the host is the sync
    seconds = time.time() - begin

    print_time(seconds / STEPS * 1e6)
    print_checksum(state)


if __name__ == "__main__":
    main()
