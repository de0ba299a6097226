"""Keeps an actor on each GPU of the cluster, and each of them supplied with the tool's jobs."""

import asyncio
import json
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from . import actor as actor_module
from .actor import Message, NodeJudge
from .connection import Environment, Refusal
from .dispatch import MOST_ATTEMPTS, MOST_STRIKES, Dispatcher, Job, Judge
from .transport import DriverFault, Transport, store_outputs

_LOOK_SECONDS = 0.5
_SECONDS_FOR_STRAGGLERS = 5
_SECONDS_TO_STOP = 5
_SECONDS_UNTIL_WARNING = 30
_PATIENCE_SECONDS = 600
_FAULTS_OF_A_MACHINE = {"gpu-unavailable", "no-shim", "disk-full"}

ray.cloudpickle.register_pickle_by_value(actor_module)


@dataclass(eq=False)
class Seat:
    """The actor that Ray has put on a GPU. It stays when its judge is taken out, and so keeps Ray
    from handing that GPU out again."""

    judge: Judge
    actor: Any
    transport: Transport
    host: str
    name: str  # for messages
    last_fault: str = ""
    carrying: set[asyncio.Task[None]] = field(default_factory=set)
    # Of the present run of its tool.
    ending: asyncio.Future[Message] = field(default_factory=asyncio.Future)

    def end(self, ending: Message) -> None:
        if not self.ending.done():
            self.ending.set_result(ending)
            self.judge.capacity, self.judge.is_starting = 0, True


class Relay:
    def __init__(
        self, setup: Message, environment: Environment, tell: Callable[[Message], None]
    ) -> None:
        self._setup, self._environment, self._tell = setup, environment, tell
        self._uses_gpus = setup["device"] == "cuda"
        self._faults = _FAULTS_OF_A_MACHINE | ({"no-gpu"} if self._uses_gpus else set())
        self._dispatcher = Dispatcher()
        self._seats: dict[Judge, Seat] = {}
        self._known_nodes: set[str] = set()
        self._refusals: list[str] = []
        self._machines: set[str] = set()
        self._announces_from: float | None = None
        self._announced: Message = {}
        self._has_judged = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._outcome: asyncio.Future[None] = asyncio.Future()

    async def run(self, tool: asyncio.StreamReader) -> None:
        """Until the tool closes its end. Raises Refusal."""
        self._tell({"joined": True})
        self._spawn(self._take_jobs(tool))
        self._spawn(self._watch_cluster())
        try:
            await self._outcome
        finally:
            for task in self._tasks:
                task.cancel()
            if stops := [seat.actor.stop.remote() for seat in self._seats.values()]:
                await asyncio.wait(map(asyncio.ensure_future, stops), timeout=_SECONDS_TO_STOP)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def settle(task: asyncio.Task[None]) -> None:
            self._tasks.remove(task)
            if not task.cancelled() and (error := task.exception()) and not self._outcome.done():
                self._outcome.set_exception(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(settle)
        return task

    async def _take_jobs(self, tool: asyncio.StreamReader) -> None:
        try:
            while (line := await tool.readline()).endswith(b"\n"):
                message = json.loads(line)
                self._dispatcher.waiting.append(Job(message["job"], message["problem"], message))
                self._dispatch()
        except ConnectionError:
            pass
        self._outcome.set_result(None)

    async def _watch_cluster(self) -> None:
        last_served, has_warned = time.monotonic(), False
        own_node = ray.get_runtime_context().get_node_id()
        while True:
            for node in await asyncio.to_thread(ray.nodes):
                if node["NodeID"] == own_node and not node["Alive"]:
                    raise Refusal("Ray has lost the node on which this command runs")
                if node["Alive"] and node["NodeID"] not in self._known_nodes:
                    self._welcome(node["NodeID"], node["Resources"])
            self._announce()
            if self._dispatcher.live_judges:
                last_served, has_warned = time.monotonic(), False
            unserved = time.monotonic() - last_served
            is_hopeless = self._refusals and not (self._dispatcher.judges or self._has_judged)
            if is_hopeless or unserved > _PATIENCE_SECONDS:
                why = "; ".join(self._refusals[:3]) or f"none was free for {_PATIENCE_SECONDS} s"
                raise Refusal(f"no GPU of the cluster can judge: {why}")
            if unserved > _SECONDS_UNTIL_WARNING and not has_warned:
                has_warned = True
                self._tell({"warning": "the cluster has no free GPU that works; waiting for one"})
            await asyncio.sleep(_LOOK_SECONDS)

    def _welcome(self, node: str, resources: dict[str, float]) -> None:
        self._known_nodes.add(node)
        slots = int(resources.get("GPU", 0) if self._uses_gpus else "CPU" in resources)
        for _ in range(slots):
            actor = _RemoteJudge.options(
                num_gpus=int(self._uses_gpus),
                scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
            ).remote()
            judge = Judge(node)
            self._dispatcher.judges.append(judge)
            self._spawn(self._attend(judge, actor))

    def _announce(self) -> None:
        """The tool resumes only results of the machines that it knows, so the first list waits."""
        judges = self._dispatcher.judges
        if self._announces_from is None:
            return
        if time.monotonic() < self._announces_from and not all(each.capacity for each in judges):
            return
        self._announces_from = 0
        state = {"machines": sorted(self._machines), "capacity": sum(j.capacity for j in judges)}
        if state != self._announced:
            self._announced = state
            self._tell(state)

    async def _attend(self, judge: Judge, actor: Any) -> None:
        """From when its GPU is free until its node is lost or it is taken out."""
        try:
            host, gpu = await actor.whereabouts.options(max_task_retries=-1).remote()
            name = f"GPU {gpu} of {host}" if self._uses_gpus else host
            seat = self._seats[judge] = Seat(judge, actor, Transport(actor), host, name)
            refusal = await self._restart_until_refusal(seat)
            self._refusals.append(f"{name}: {refusal}")
            self._tell({"warning": f"{name} is taken out: {refusal}"})
            actor.stop.remote()
        except RayError as error:
            seat_or_none = self._seats.pop(judge, None)
            name = seat_or_none.name if seat_or_none else f"a judge on node {judge.node[:8]}"
            self._tell({"warning": f"{name} is lost: {_summary_of(error)}"})
        self._dispatcher.withdraw(judge)
        self._dispatcher.judges.remove(judge)
        self._dispatch()

    async def _restart_until_refusal(self, seat: Seat) -> str:
        judge, false_starts = seat.judge, 0
        while false_starts < MOST_STRIKES:
            successes = judge.successes
            ending = await self._run_tool(seat)
            for task in seat.carrying:
                task.cancel()
            if "refusal" in ending:
                return str(ending["refusal"])
            seat.last_fault = ending["last-words"]
            false_starts = 0 if judge.held or judge.successes > successes else false_starts + 1
            for job in self._dispatcher.lose(judge):
                error = (
                    f"its judge was lost {MOST_ATTEMPTS} times, at last with no other candidate "
                    f"beside it, so it is not tried again. {seat.name}: {seat.last_fault}"
                )
                self._deliver(job, seat, {"error": error})
            self._dispatch()
        return f"its judge does not stay up: {seat.last_fault}"

    async def _run_tool(self, seat: Seat) -> Message:
        """Gives the actor's `ending`. Raises RayError where Ray cannot bring the actor back."""
        seat.judge.is_starting, seat.ending = True, asyncio.Future()
        starting = seat.actor.start.options(max_task_retries=-1).remote(
            self._setup["version"], self._setup["settings"], self._environment
        )
        try:
            greeting: Message = await asyncio.wait_for(starting, _PATIENCE_SECONDS)
        except asyncio.TimeoutError:
            return {"refusal": f"its judge has not started within {_PATIENCE_SECONDS} s"}
        except RayTaskError as error:
            return {"refusal": f"its judge cannot be started: {_summary_of(error)}"}
        if "machine" not in greeting:
            return greeting
        seat.judge.is_starting, seat.judge.capacity = False, greeting["capacity"]
        self._machines.add(greeting["machine"])
        if self._announces_from is None:
            self._announces_from = time.monotonic() + _SECONDS_FOR_STRAGGLERS
        seat.carrying = {self._spawn(self._await_ending(seat))}
        self._dispatch()
        return await seat.ending

    async def _await_ending(self, seat: Seat) -> None:
        try:
            seat.end(await seat.actor.ending.remote())
        except RayError as error:
            seat.end({"last-words": _summary_of(error)})

    def _dispatch(self) -> None:
        for job, judge in list(self._dispatcher.assign()):
            seat = self._seats[judge]
            task = self._spawn(self._carry(job, seat))
            seat.carrying.add(task)
            task.add_done_callback(seat.carrying.discard)
        self._announce()

    async def _carry(self, job: Job, seat: Seat) -> None:
        try:
            reply = await seat.transport.carry(job.message)
        except DriverFault as fault:
            self._dispatcher.release(job, seat.judge)
            self._deliver(job, seat, {"error": str(fault)})
        except RayError as error:
            seat.end({"last-words": _summary_of(error)})
        else:
            if reply is not None:
                self._hear(job, seat, reply)
        self._dispatch()

    def _hear(self, job: Job, seat: Seat, reply: Message) -> None:
        causes = reply["line"].get("causes", [])
        if faults := [cause["message"] for cause in causes if cause["id"] in self._faults]:
            seat.last_fault = faults[0]
            if self._dispatcher.fail(job, seat.judge):
                return
        else:
            self._has_judged = True
            self._dispatcher.succeed(job, seat.judge)
        self._deliver(job, seat, reply)
        for judge in {mishap.judge for mishap in job.mishaps} & self._seats.keys():
            if judge.keeps_failing:
                failing = self._seats[judge]
                why = f"it fails on candidates that others can judge: {failing.last_fault}"
                failing.end({"refusal": why})

    def _deliver(self, job: Job, seat: Seat, reply: Message) -> None:
        try:
            store_outputs(job.message, reply)
        except DriverFault as fault:
            reply = {"error": str(fault)}
        self._tell({**reply, "job": job.number, "node": seat.host})


def _summary_of(error: RayError) -> str:
    """Ray's account ends with the cause."""
    return str(error).strip().splitlines()[-1].strip()


_RemoteJudge = ray.remote(num_cpus=0, max_restarts=-1, max_concurrency=10_000)(NodeJudge)
