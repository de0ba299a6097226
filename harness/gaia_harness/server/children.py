"""The server's children: judges and workers."""

from dataclasses import dataclass

from ..common import processes
from ..common.channel import Channel
from ..common.judge_messages import Ending
from .host import memory_limit, oom_kills
from .memory_broker import MemoryBroker
from .output_tail import OutputTail


@dataclass(eq=False)
class Child:
    pid: int
    channel: Channel

    def close(self) -> None:
        self.channel.close()


@dataclass(eq=False)
class WorkerChild(Child):
    output: OutputTail
    broker: MemoryBroker | None
    earlier_oom_kills: int

    def close(self) -> None:
        super().close()
        self.output.close()
        if self.broker:
            self.broker.close()

    def end(self) -> Ending:
        remains = processes.end_child(self.pid)
        printed = self.output.text()
        self.close()
        saw_oom_kill = oom_kills() > self.earlier_oom_kills
        return Ending(
            remains.exit_code, printed, saw_oom_kill, remains.peak_bytes > memory_limit() / 2
        )
