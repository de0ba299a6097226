"""The gate's server without PyTorch, for tests of the tool's side. Every job ends alike.

Its argument is the descriptor of the tool's socket. $CAUSE is the result's cause, $READS a file
that the job read in place, and $GPU describes the GPU.
"""

import contextlib
import os
import sys

from gaia_harness.common.channel import Channel
from gaia_harness.common.result import Result
from gaia_harness.common.vocabulary import CauseId
from gaia_harness.server import machine
from gaia_harness.server.tool_messages import JobFinished, Submission

if __name__ == "__main__":
    machine._first_visible_gpu = lambda: os.environ.get("GPU", "")
    tool = Channel.adopt(int(sys.argv[1]))
    machine.prepare(tool)
    with contextlib.suppress(EOFError):
        while submission := tool.receive(Submission):
            if path := os.environ.get("READS"):
                submission.as_job().read_in_place.write_text(f"{path}\0")
            result = Result()
            result.cause(CauseId(os.environ.get("CAUSE", "no-gpu")), "canned")
            tool.send(JobFinished(submission.job, result))
