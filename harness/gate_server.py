"""Started by `gaia-trace gate`, with the descriptor of its socket as the only argument."""

import os
import sys

from gaia_harness.common.channel import Channel
from gaia_harness.common.errors import UsageError, summarise
from gaia_harness.server.machine import prepare
from gaia_harness.server.tool_messages import Fatal


def main(tool: Channel) -> int:
    try:
        setup = prepare(tool)
    except UsageError as error:
        tool.send(Fatal(str(error)))
        return 2
    try:
        import torch  # noqa: F401
    except Exception as error:
        trouble = f"{sys.executable} cannot import PyTorch ({summarise(error)})"
        tool.send(Fatal(f"{trouble}; name a Python that can with --python"))
        return 2
    # These need PyTorch.
    from gaia_harness.server.server import serve
    from gaia_harness.worker.worker import run_worker

    serve(tool, setup, run_worker)
    return 0


if __name__ == "__main__":
    # Nothing here needs tidying, and PyTorch takes most of a second to unload.
    os._exit(main(Channel.adopt(int(sys.argv[1]))))
