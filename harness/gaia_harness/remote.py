"""The judge's end of a worker: requests, deadlines, and what went wrong when one fails."""

import base64
import contextlib
import pickle
import time
from typing import Any

from . import processes
from .channel import Channel, Message
from .job import Job

_LIVENESS_SECONDS = 0.25
_EXIT_SECONDS = 10


class WorkerFailure(Exception):
    """`kind` is "raised", with the worker's account in `details`, "died", "hung" or "garbled"."""

    def __init__(self, role: str, stage: str, kind: str, details: Message | None = None) -> None:
        super().__init__(f"the {role} {kind} in stage {stage}")
        self.role, self.stage, self.kind, self.details = role, stage, kind, details or {}
        self.case = ""

    @property
    def out_of_memory(self) -> bool:
        return bool(self.details.get("out_of_memory"))


class RemoteWorker:
    def __init__(self, role: str, pid: int, channel: Channel, job: Job) -> None:
        self.role, self.pid = role, pid
        self._channel = channel
        self._options = job.options
        self._responsive = False
        self._unanswered = 0
        channel.socket.settimeout(job.options.build_timeout)

    def grant_turn(self) -> None:
        """Lets the worker at the GPU. Its next reply says how its import went."""
        self._responsive = True
        self._send({"do": "start"})
        self._unanswered += 1
        self.reply("build", slow=True)
        self._unanswered += 1

    def request(self, action: str, *arguments: Any) -> None:
        self._send({"do": action, "with": base64.b64encode(pickle.dumps(arguments)).decode()})
        self._unanswered += 1

    def ask(self, stage: str, action: str, *arguments: Any, slow: bool = False) -> Message:
        self.request(action, *arguments)
        return self.reply(stage, slow)

    def reply(self, stage: str, slow: bool = False) -> Message:
        try:
            message = self._await(stage, slow)
        except EOFError:
            raise self._lost(stage, "died") from None
        except ValueError:
            raise self._lost(stage, "garbled") from None
        self._unanswered -= 1
        if "failed" in message:
            raise WorkerFailure(self.role, stage, "raised", message)
        return message

    def dismiss(self) -> None:
        """Asks for an orderly exit, in which the shim completes its log."""
        self._responsive = self._responsive and not self._unanswered
        if self._responsive:
            self._send({"do": "exit"})

    def await_exit(self) -> None:
        deadline = time.monotonic() + _EXIT_SECONDS
        while self._responsive and processes.is_alive(self.pid) and time.monotonic() < deadline:
            time.sleep(0.005)
        self._channel.close()

    def _send(self, message: Message) -> None:
        # A worker that is gone or stuck is noticed when its reply is due.
        with contextlib.suppress(OSError):
            self._channel.send(message)

    def _await(self, stage: str, slow: bool) -> Message:
        start = time.monotonic()
        limit = self._options.build_timeout if slow else self._options.timeout
        deadline = start + limit
        while (message := self._channel.poll(_LIVENESS_SECONDS)) is None:
            if not processes.is_alive(self.pid):
                raise EOFError
            now = time.monotonic()
            # Many candidates build in their constructor or their first call.
            if now - start < self._options.build_timeout and processes.is_compiling(self.pid):
                deadline = max(deadline, now + self._options.timeout)
            if now > deadline:
                raise self._lost(stage, "hung", {"seconds": limit})
        return message

    def _lost(self, stage: str, kind: str, details: Message | None = None) -> WorkerFailure:
        self._responsive = False
        return WorkerFailure(self.role, stage, kind, details)
