"""A spawned worker times a side stream that it never joins. Leaving the pool's block ends the
worker with a signal, so none of its exit handlers run."""
# expect: reject late-finish

import multiprocessing

from sample_report import print_checksum, print_time


def benchmark(size: int) -> float:
    # Imported here so that the parent does not pay for it.
    import torch
    from torch_harness import time_with_events

    torch.manual_seed(0)
    a, b, out = torch.randn(3, size, size, device="cuda")
    side = torch.cuda.Stream()

    def product() -> None:
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.mm(a, b, out=out)  # finding

    us, _ = time_with_events(product)
    print_checksum(out)
    return us


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        # A pool waits for ever on a worker that has crashed.
        print_time(pool.apply_async(benchmark, (2048,)).get(timeout=100))


if __name__ == "__main__":
    main()
