"""Starts the traced pytest. It is run by its path, with the descriptor of its channel."""

import os
import sys
from multiprocessing.connection import Connection


def main() -> None:
    # That leaves the tool's own stderr to its report.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    channel = Connection(int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    sys.path[:], sys.argv[:] = channel.recv()

    from pytest_gaia_trace.worker import serve

    serve(channel)


if __name__ == "__main__":
    main()
