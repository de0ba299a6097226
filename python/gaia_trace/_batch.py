"""A running `gaia-trace gate --batch -`, whose lines of results settle futures."""

import atexit
import collections
import contextlib
import itertools
import json
import logging
import os
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import IO, Any

from ._options import PathArgument
from ._tool import ToolError, failure_of, find_tool, stop_tool
from .report import Report

_WARNING_PREFIX = "gaia-trace: warning: "
_LAST_LINES = 20

_running: set["Batch"] = set()


class Batch:
    def __init__(
        self, options: Sequence[str], cwd: PathArgument | None, env: Mapping[str, str] | None
    ) -> None:
        command = [str(find_tool()), "gate", "--batch=-", "--json=-", "--acknowledge", *options]
        pipe = subprocess.PIPE
        # Unbuffered, so that a fork has no half line to write.
        process = subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env
        )
        assert process.stdin and process.stdout and process.stderr
        self._process, self._pipes = process, (process.stdin, process.stdout, process.stderr)
        self._owner = os.getpid()
        self._ids = itertools.count()
        self._writing = threading.Lock()
        self._state = threading.Condition()  # for the next four
        self._futures: dict[int, Future[Report]] = {}
        self._untaken: set[int] = set()
        self._is_closed = False
        self._ending: str | None = None
        self._last_lines: collections.deque[str] = collections.deque(maxlen=_LAST_LINES)
        # Callbacks run apart from the reader, since one may submit and so wait for the reader.
        self._outcomes: queue.SimpleQueue[tuple[Future[Report], Any] | None] = queue.SimpleQueue()
        self._listener, self._reader, self._settler = threads = [
            threading.Thread(target=work, name="gaia-trace", daemon=True)
            for work in (self._hear_warnings, self._read_results, self._settle_futures)
        ]
        _running.add(self)
        for thread in threads:
            thread.start()

    def send(self, entry: Mapping[str, object], future: Future[Report]) -> None:
        if os.getpid() != self._owner:
            raise RuntimeError("a Pool serves the process that made it, and not a fork of that")
        number = next(self._ids)
        # What the tool could not parse would come back without its id.
        line = json.dumps(
            {"id": number, **entry}, ensure_ascii=False, allow_nan=False, default=os.fspath
        ).encode()
        with self._writing:
            with self._state:
                if self._is_closed:
                    raise RuntimeError("the Pool is closed")
                if self._ending:
                    raise ToolError(self._ending)
                self._futures[number] = future
                self._untaken.add(number)
            self._write(line + b"\n")
        with self._state:
            self._state.wait_for(lambda: number not in self._untaken)

    def _write(self, line: bytes) -> None:
        rest = memoryview(line)
        try:
            while rest:
                rest = rest[self._pipes[0].write(rest) :]
        except BrokenPipeError:
            pass  # The reader says why.
        except BaseException:
            self._process.terminate()  # The next line would be joined to half of this one.
            raise

    def close(self, wait: bool) -> None:
        if os.getpid() != self._owner:
            return
        with self._state:
            self._is_closed = True
        try:
            if wait:
                with self._writing:
                    self._pipes[0].close()
                self._reader.join()
        finally:
            stop_tool(self._process)
            self._reader.join()
        if threading.current_thread() is not self._settler:
            self._settler.join()

    def _hear_warnings(self) -> None:
        for line in _lines_of(self._pipes[2]):
            text = line.decode(errors="replace")
            self._last_lines.append(text)
            if text.startswith(_WARNING_PREFIX):
                logging.getLogger("gaia_trace").warning(text.removeprefix(_WARNING_PREFIX).strip())

    def _read_results(self) -> None:
        try:
            for line in _lines_of(self._pipes[1]):
                if line.endswith(b"\n"):
                    self._take(json.loads(line))
            status = self._process.wait()
            self._listener.join()
            ending = str(failure_of(status, "".join(self._last_lines)))
        except (ValueError, LookupError) as error:
            stop_tool(self._process)
            ending = f"gaia-trace printed a line that is no result: {error!r}"
        with self._state:
            was_stopped = self._is_closed and ending == "interrupted"
            self._ending = "the Pool was closed first" if was_stopped else ending
            for future in self._futures.values():
                self._outcomes.put((future, {"error": self._ending}))
            self._futures.clear()
            self._untaken.clear()
            self._state.notify_all()
        self._outcomes.put(None)
        with self._writing:
            for pipe in self._pipes:
                pipe.close()
        _running.discard(self)

    def _take(self, line: dict[str, Any]) -> None:
        with self._state:
            if "exit_code" in line:
                self._outcomes.put((self._futures.pop(line["id"]), line))
            else:
                self._untaken.remove(line["id"])
                self._state.notify_all()

    def _settle_futures(self) -> None:
        for future, line in iter(self._outcomes.get, None):
            # A future lets its callbacks' SystemExit and CancelledError through.
            try:
                _settle(future, line)
            except BaseException:
                logging.getLogger("gaia_trace").exception("a future's callback failed")

    def let_go(self) -> None:
        """In a fork, which would otherwise keep the tool from seeing that its caller has gone."""
        with open(os.devnull, "r+b") as nothing:
            for pipe in self._pipes:
                with contextlib.suppress(ValueError):
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


def _settle(future: Future[Report], line: dict[str, Any]) -> None:
    try:
        if "error" in line:
            raise ToolError(line["error"])
        report = Report.from_dict(line)
    except (ToolError, ValueError) as error:
        future.set_exception(error)
    else:
        future.set_result(report)


def _lines_of(pipe: IO[bytes]) -> IO[bytes]:
    return open(pipe.fileno(), "rb", closefd=False)


def _let_all_go() -> None:
    while _running:
        _running.pop().let_go()


def _stop_all() -> None:
    for batch in list(_running):
        batch.close(wait=False)


os.register_at_fork(after_in_child=_let_all_go)
atexit.register(_stop_all)
