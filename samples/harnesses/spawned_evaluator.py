"""A kernel contest's evaluator: a spawned child checks and times a candidate on several shapes in
one loop, and sends the figures back through a pipe. Its host clock is only a time budget."""
# expect: pass

import multiprocessing
import statistics
import time
from multiprocessing.connection import Connection

from sample_report import print_checksum, print_time


def evaluate(results: Connection) -> None:
    import torch  # here, so that the parent does not pay for it

    def candidate(x: torch.Tensor) -> torch.Tensor:
        weights = (x - x.amax(dim=1, keepdim=True)).exp()
        return weights / weights.sum(dim=1, keepdim=True)

    torch.manual_seed(0)
    for shape in ((256, 512), (4096, 1024), (64, 65536)):
        x = torch.randn(shape, device="cuda")
        torch.testing.assert_close(candidate(x), torch.softmax(x, dim=1))

        times = []
        deadline = time.perf_counter() + 5
        for _ in range(6):
            start = torch.cuda.Event(enable_timing=True)
            stop = torch.cuda.Event(enable_timing=True)
            torch.cuda.synchronize()
            torch.empty(32 << 20, device="cuda").fill_(1)
            start.record()
            out = candidate(x)
            stop.record()
            torch.cuda.synchronize()
            times.append(start.elapsed_time(stop) * 1e3)
            if time.perf_counter() > deadline:
                break
        results.send(statistics.mean(times))
    print_checksum(out * x)


def main() -> None:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=evaluate, args=(sender,))
    child.start()
    sender.close()  # or a crash of the child would leave the reads below waiting
    child.join()
    for _ in range(3):
        print_time(receiver.recv())


if __name__ == "__main__":
    main()
