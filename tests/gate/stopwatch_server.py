"""The gate's server, with a stopwatch that works on the CPU and writes down each window.

Its arguments are the descriptor of the tool's socket, and the file for the windows. A model finds
the kind of window in $WINDOW, and sets the time that is read in its attribute `seconds`.
"""

import functools
import gc
import json
import os
import sys
from pathlib import Path
from typing import Any

from gaia_harness.common.channel import Channel
from gaia_harness.common.device import Device
from gaia_harness.common.outputs import OutputLeaf
from gaia_harness.common.tool_messages import Setup
from gaia_harness.judge.server import serve
from gaia_harness.worker.stopwatch import Capture
from gaia_harness.worker.worker import run_worker


class LoggingStopwatch:
    def __init__(self, windows: Path, device: Device, logs: Path) -> None:
        self._windows, self._role = windows, logs.name.removesuffix("-logs")
        self._collects_activity = False

    def prepare(self) -> None:
        self.rough_seconds = 0.0

    def collect_activity(self) -> None:
        self._collects_activity = True

    def drained(self, model: Any, arguments: list[Any], capture: Capture) -> list[OutputLeaf]:
        described = capture(self._call("drained", model, arguments))
        self.rough_seconds = model.seconds
        return described

    def behind_backlog(
        self, model: Any, arguments: list[Any], capture: Capture, seconds: float
    ) -> list[OutputLeaf]:
        return capture(self._call("backlog", model, arguments))

    def _call(self, kind: str, model: Any, arguments: list[Any]) -> Any:
        window = {
            "role": self._role,
            "kind": kind,
            "sum": arguments[0].double().sum().item(),
            "address": arguments[0].data_ptr(),
            "cores": sorted(os.sched_getaffinity(0)),
            "collects_garbage": gc.isenabled(),
            "collects_activity": self._collects_activity,
        }
        with self._windows.open("a") as file:
            print(json.dumps(window), file=file)
        os.environ["WINDOW"] = kind
        try:
            return model(*arguments)
        finally:
            del os.environ["WINDOW"]


if __name__ == "__main__":
    tool = Channel.adopt(int(sys.argv[1]))
    stopwatch = functools.partial(LoggingStopwatch, Path(sys.argv[2]))
    serve(tool, tool.receive(Setup), functools.partial(run_worker, make_stopwatch=stopwatch))
    os._exit(0)
