"""Started by `gaia-trace gate`, with the descriptor of its socket as the only argument."""

import os
import sys

from gaia_harness.common.channel import Channel
from gaia_harness.common.errors import summarise
from gaia_harness.common.tool_messages import Fatal, Setup


def main(tool: Channel) -> int:
    setup = tool.receive(Setup)
    # Poisoning free blocks relies on the allocator's default backend.
    for name in ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"):
        os.environ.pop(name, None)
    try:
        import torch  # noqa: F401
    except Exception as error:
        trouble = f"{sys.executable} cannot import PyTorch ({summarise(error)})"
        tool.send(Fatal(f"{trouble}; name a Python that can with --python"))
        return 2
    # These need PyTorch.
    from gaia_harness.judge.server import serve
    from gaia_harness.worker.worker import run_worker

    serve(tool, setup, run_worker)
    return 0


if __name__ == "__main__":
    # Nothing here needs tidying, and PyTorch takes most of a second to unload.
    os._exit(main(Channel.adopt(int(sys.argv[1]))))
