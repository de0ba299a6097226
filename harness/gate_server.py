"""Started by `gaia-trace gate`, with the descriptor of its socket as the only argument."""

import os
import sys

from gaia_harness.server import serve

if __name__ == "__main__":
    # Nothing here needs tidying, and PyTorch takes most of a second to unload.
    os._exit(serve(int(sys.argv[1])))
