"""One pytest under gaia-trace, as the user's pytest sees it."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path

from .messages import Outcome, Request, Setup
from .verdicts import Judgement

_SECONDS_BETWEEN_LOOKS = 0.2


class TracedPytest:
    def __init__(
        self,
        tool: Sequence[str],
        setup: Setup,
        path: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="gaia-trace-pytest-")
        self._folder = Path(self._scratch.name).absolute()
        self.trace = self._folder / "trace"
        self._channel, theirs = Pipe()
        self._output_read = 0
        outputs = [f"--output={self.trace}", f"--json={self._folder / 'json'}"]
        worker = [sys.executable, str(Path(__file__).with_name("__main__.py"))]
        with (
            theirs,
            (self._folder / "output").open("ab") as output,
            (self._folder / "text").open("ab") as text,
        ):
            self._process = subprocess.Popen(
                [*tool, *outputs, "--", *worker, str(theirs.fileno())],
                stdout=output,
                stderr=text,
                cwd=cwd,
                env=environment,
                pass_fds=[theirs.fileno()],
            )
        with suppress(ConnectionError):
            self._channel.send((list(path), sys.argv))
            self._channel.send(setup)

    def run(self, request: Request) -> Outcome | None:
        """None if the process has ended first."""
        with suppress(EOFError, OSError):
            self._channel.send(request)
            # A daemon that a test has forked may hold the channel open.
            while not self._channel.poll(_SECONDS_BETWEEN_LOOKS):
                if self._process.poll() is not None and not self._channel.poll():
                    return None
            outcome: Outcome = self._channel.recv()
            return outcome
        return None

    def new_output(self) -> str:
        """What it has printed since the last call, and pytest has not captured."""
        with (self._folder / "output").open("rb") as file:
            file.seek(self._output_read)
            printed = file.read()
        self._output_read += len(printed)
        return printed.decode(errors="replace")

    def finish(self) -> Judgement:
        self._channel.close()
        status = self._process.wait()
        text = (self._folder / "text").read_text(errors="replace")
        text = text.removesuffix(f"\ntrace: {self.trace}\n")
        report = self._folder / "json"
        if status not in (0, 1, 3) or not report.exists():
            return Judgement.of_failure(text.strip() or f"gaia-trace ended with status {status}")
        return Judgement(json.loads(report.read_text()), text)

    def close(self) -> None:
        self._channel.close()
        # On SIGTERM the tool ends all that it has started, within seconds.
        self._process.terminate()
        self._process.wait()
        self._scratch.cleanup()
