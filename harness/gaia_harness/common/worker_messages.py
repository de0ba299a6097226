"""Messages between the judge and a worker.

A request is pickled, as it can hold the reference's own objects. A reply comes from the
candidate's process, so it is only ever JSON, and is checked as it is decoded.
"""

import base64
import pickle
from dataclasses import dataclass, field
from typing import Any, Generic

from .backward import BackwardPass
from .codec import M, Message
from .errors import Location
from .flags import Flags
from .outputs import OutputLeaf
from .shared_memory import Handle
from .tensors import Place
from .vocabulary import Need, Window
from .weights import Fingerprint, NewValues, WeightSource

# What memory holds that the candidate allocates up to its first call's end. As a float it is huge.
FIRST_POISON = 0x7B


@dataclass(frozen=True)
class WaitingForTurn(Message):
    """A worker's first message: it has imported its file, or needs the GPU to go on."""

    has_stopwatch: bool


@dataclass(frozen=True)
class NeedChanged(Message):
    """May come before any reply. A Turn answers it, unless nothing is needed."""

    need: Need


@dataclass(frozen=True)
class Turn(Message):
    """Lets a worker at the GPU. It answers the first with Loaded."""


@dataclass(frozen=True)
class Exit(Message):
    pass


@dataclass(frozen=True)
class Loaded(Message):
    is_flat: bool  # The entry is a function, and no class.
    definition: Location


@dataclass(frozen=True)
class Raised(Message):
    """Takes the place of any reply."""

    summary: str
    missing_entry: bool
    traceback: str
    out_of_memory: bool
    allocated: int  # bytes of device memory, where it ran out
    location: Location


@dataclass(frozen=True)
class Done(Message):
    pass


@dataclass(frozen=True)
class WeightsDescribed(Message):
    fingerprints: list[Fingerprint]


@dataclass(frozen=True)
class GlobalsDescribed(Message):
    changed_flags: Flags
    replaced_timers: list[str]


@dataclass(frozen=True)
class Reading:
    """What a worker saw round a window. It steers the timing; the times come from the trace."""

    seconds: float
    # The longest that the spinning kernel ahead of it was kept off the GPU.
    pause_seconds: float
    megahertz: float
    host_seconds: float = 0  # that it took to queue the window
    # Whether this worker's windows have held a graph, or work on a second stream.
    has_branched: bool = False


@dataclass(frozen=True)
class Constructed(Message):
    sources: list[WeightSource]  # if they were watched


@dataclass(frozen=True)
class Overrun:
    """How many bytes beyond each end of an output's memory a call has written."""

    path: str
    before: int
    after: int


@dataclass(frozen=True)
class Inspection:
    overruns: list[Overrun]
    unguarded: list[str]  # outputs in memory that none of PyTorch's operators allocated
    sixteen_bit_work: list[str]


@dataclass(frozen=True)
class Called(Message):
    outputs: list[OutputLeaf]
    reshaped: list[int]  # the inputs whose layout changed
    host_seconds: float = 0  # until an untimed call returned
    reading: Reading | None = None  # of a timed call
    inspection: Inspection | None = None
    float32_multiplications: int = 0  # where they were counted


@dataclass(frozen=True)
class BurstCalled(Message):
    # None where a later call has reused the output's memory.
    calls: list[Called | None]
    reading: Reading


@dataclass(frozen=True)
class CompilationDescribed(Message):
    graphs: int
    eager_reasons: list[str]  # why parts were left uncompiled


class Request(Generic[M]):
    reply_type: type[M]


@dataclass(frozen=True)
class PickledRequest(Message):
    payload: str

    @classmethod
    def of(cls, request: Request[Any]) -> "PickledRequest":
        return cls(base64.b64encode(pickle.dumps(request)).decode())

    @property
    def pickled(self) -> bytes:
        return base64.b64decode(self.payload)


class Command(Request[Done]):
    """A request whose reply says only that it was carried out."""

    reply_type = Done


@dataclass(frozen=True)
class Construct(Request[Constructed]):
    """A worker whose constructor raises keeps the model that it had."""

    reply_type = Constructed

    arguments: list[Any]
    reference_flags: Flags
    poison: int | None = None  # the byte that new memory holds
    # Other values for some sources of weights. None leaves the sources unwatched.
    changes: dict[int, NewValues] | None = None
    inspected: bool = False
    # Runs the file again first, which empties the caches in its globals and classes.
    reimports: bool = False


@dataclass(frozen=True)
class LoadWeights(Command):
    block: Handle
    places: dict[str, Place]


@dataclass(frozen=True)
class ReleaseMemory(Command):
    pass


@dataclass(frozen=True)
class PrepareTiming(Command):
    use_tf32: bool


@dataclass(frozen=True)
class PinToCores(Command):
    cores: list[int]


@dataclass(frozen=True)
class CollectActivity(Command):
    """Turns CUPTI on."""


@dataclass(frozen=True)
class DescribeWeights(Request[WeightsDescribed]):
    reply_type = WeightsDescribed


@dataclass(frozen=True)
class DescribeGlobals(Request[GlobalsDescribed]):
    reply_type = GlobalsDescribed


@dataclass(frozen=True)
class DescribeCompilation(Request[CompilationDescribed]):
    reply_type = CompilationDescribed


@dataclass(frozen=True)
class CallConditions:
    fresh_addresses: bool = False
    poison: int | None = None  # the byte that free memory holds
    window: Window | None = None  # for a timed call
    backlog_seconds: float = 0
    counts_products: bool = False
    inspected: bool = False


@dataclass(frozen=True)
class Call(Request[Called]):
    reply_type = Called

    inputs: Handle
    places: list[Place]
    skeleton: list[Any]
    snapshot: Handle
    seed: int
    conditions: CallConditions
    # Whether the processes must take turns at the device's memory.
    memory_is_short: bool
    # The slot to copy into each of the model's named tensors.
    weights: dict[str, int] = field(default_factory=dict)
    backward: BackwardPass | None = None


@dataclass(frozen=True)
class Burst(Request[BurstCalled]):
    """Calls back to back. The first `lead_in` warm the core, and have a window of their own."""

    reply_type = BurstCalled

    calls: list[Call]
    lead_in: int
    seeds_each_call: bool
    watch_seconds: float
