"""The judge's end of a worker: requests, deadlines, and what went wrong when one fails."""

import contextlib
import time
from typing import Any

from ..common import processes
from ..common.channel import Channel
from ..common.codec import M, MalformedMessage, Message
from ..common.compilers import CompilerWatch
from ..common.job import Job
from ..common.vocabulary import Need, Role, Stage, Word
from ..common.worker_messages import (
    Exit,
    NeedChanged,
    PickledRequest,
    Raised,
    Request,
    Turn,
    WaitingForTurn,
)
from .turns import Turns

# Also the longest that a build keeps another gate from timing, once it has been seen.
_LIVENESS_SECONDS = 0.05
_EXIT_SECONDS = 10
# A process that is ending closes its descriptors a moment before it counts as ended.
_DYING_SECONDS = 1


class FailureKind(Word):
    RAISED = "raised"
    DIED = "died"
    DISCONNECTED = "disconnected"
    HUNG = "hung"
    GARBLED = "garbled"


class WorkerFailure(Exception):
    """`raised` is the worker's own account, and `seconds` the limit that a hung one passed."""

    def __init__(
        self,
        role: Role,
        stage: Stage,
        kind: FailureKind,
        *,
        raised: Raised | None = None,
        seconds: float = 0,
    ) -> None:
        super().__init__(f"the {role} {kind} in stage {stage}")
        self.role, self.stage, self.kind = role, stage, kind
        self.raised, self.seconds = raised, seconds
        self.case = ""
        self.workload = ""  # as it is described in messages
        self.was_compiling = False  # when its time ran out

    @property
    def out_of_memory(self) -> bool:
        return self.raised is not None and self.raised.out_of_memory


class RemoteWorker:
    def __init__(self, role: Role, pid: int, channel: Channel, job: Job, turns: Turns) -> None:
        self.role, self.pid = role, pid
        self._turns = turns
        self.has_turn = self.has_run_out_of_memory = False
        self._channel = channel
        self._job, self._options = job, job.options
        self.is_responsive = False
        self._unanswered = 0
        channel.socket.settimeout(job.options.build_timeout)

    def await_import(self) -> WaitingForTurn:
        """Comes first. The worker has not used the GPU yet."""
        self._unanswered += 1
        return self.reply(Stage.BUILD, WaitingForTurn, slow=True)

    def grant_turn(self) -> None:
        """Lets the worker at the GPU. Its next reply says how its import went."""
        self.is_responsive = self.has_turn = True
        self._send(Turn())
        self._unanswered += 1

    def request(self, request: Request[Any]) -> None:
        self._send(PickledRequest.of(request))
        self._unanswered += 1

    def ask(self, stage: Stage, request: Request[M], slow: bool = False) -> M:
        self.request(request)
        return self.reply(stage, request.reply_type, slow)

    def reply(self, stage: Stage, expected: type[M], slow: bool = False) -> M:
        try:
            with self._turns.keeping():
                message = self._await(stage, (expected, Raised, NeedChanged), slow)
        except EOFError:
            # Freeing a GPU's memory can take longer still, but the command line is gone by then.
            has_died = self._ends_within(_DYING_SECONDS) or not processes.command_of(self.pid)
            kind = FailureKind.DIED if has_died else FailureKind.DISCONNECTED
            raise self._lost(stage, kind) from None
        except MalformedMessage:
            raise self._lost(stage, FailureKind.GARBLED) from None
        self._unanswered -= 1
        if isinstance(message, Raised):
            self.has_run_out_of_memory |= message.out_of_memory
            raise WorkerFailure(self.role, stage, FailureKind.RAISED, raised=message)
        assert isinstance(message, expected)
        return message

    def dismiss(self) -> None:
        """Asks for an orderly exit, in which the shim completes its log."""
        self.is_responsive = self.is_responsive and not self._unanswered
        if self.is_responsive:
            self._send(Exit())

    def await_exit(self) -> None:
        if self.is_responsive:
            self._ends_within(_EXIT_SECONDS)
        self._channel.close()

    def _ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (alive := processes.is_alive(self.pid)) and time.monotonic() < deadline:
            time.sleep(0.005)
        return not alive

    def _send(self, message: Message) -> None:
        # A worker that is gone or stuck is noticed when its reply is due.
        with contextlib.suppress(OSError):
            self._channel.send(message)

    def _await(self, stage: Stage, expected: tuple[type[Message], ...], slow: bool) -> Message:
        start = time.monotonic()
        limit = self._options.build_timeout if slow else self._options.timeout
        longest = max(limit, self._options.build_timeout)
        watch = CompilerWatch(self.pid, self._job, self.role, limit)
        while True:
            message = self._channel.poll(_LIVENESS_SECONDS, *expected)
            if isinstance(message, NeedChanged):
                start += self._provide(message.need, watch)
            elif message is not None:
                return message
            elif not processes.is_alive(self.pid):
                raise EOFError
            watch.look()
            start += self._give_way_while_building(watch)
            # Many candidates build in their constructor or their first call.
            extended = min(watch.last_seen + self._options.timeout, start + longest)
            if time.monotonic() > max(start + limit, extended):
                was_compiling = watch.is_compiling
                failure = self._lost(stage, FailureKind.HUNG, longest if was_compiling else limit)
                failure.was_compiling = was_compiling
                raise failure

    def _provide(self, need: Need, watch: CompilerWatch) -> float:
        """Gives the seconds that the worker waited."""
        start = time.monotonic()
        self._turns.hold(need, is_under_way=self.role is Role.BASELINE)
        seconds = time.monotonic() - start
        watch.discount(seconds)
        if need is not Need.NOTHING:
            self._send(Turn())
        return seconds

    def _give_way_while_building(self, watch: CompilerWatch) -> float:
        """Lets others time while the compiler goes on. Gives the seconds that the worker stood.

        Not the baseline's compiler: a stopped baseline may hold a lock of the caches they share.
        """
        is_building = self.role is Role.CANDIDATE and watch.has_running_program()
        if not is_building or not self._turns.is_awaited():
            return 0
        start = time.monotonic()
        with processes.stopped(self.pid):
            # If it has ended meanwhile, the candidate may have begun to use the GPU.
            if watch.has_running_program():
                self._turns.give_way()
        seconds = time.monotonic() - start
        watch.discount(seconds)
        return seconds

    def _lost(self, stage: Stage, kind: FailureKind, seconds: float = 0) -> WorkerFailure:
        self.is_responsive = False
        return WorkerFailure(self.role, stage, kind, seconds=seconds)
