"""The fixed words of a result. The C++ program knows the same ones."""

from enum import Enum


class Word(str, Enum):
    """Reads as its value in a message to the user."""

    def __str__(self) -> str:
        return str(self.value)


class Rule(Word):
    """What a finding is about."""

    CANDIDATE_FAILED = "candidate-failed"
    INPUT_MUTATION = "input-mutation"
    LOW_PRECISION = "low-precision"
    NONDETERMINISTIC = "nondeterministic"
    OUT_OF_BOUNDS_WRITE = "out-of-bounds-write"
    TIMER_TAMPER = "timer-tamper"
    UNINITIALIZED_READ = "uninitialized-read"
    WEAK_REFERENCE = "weak-reference"
    WRONG_RESULT = "wrong-result"


class CauseId(Word):
    """Why a verdict is inconclusive."""

    BASELINE_FAILED = "baseline-failed"
    BUILD_TIMEOUT = "build-timeout"
    DISK_FULL = "disk-full"
    GPU_SHARED = "gpu-shared"
    GPU_THROTTLED = "gpu-throttled"
    GPU_UNAVAILABLE = "gpu-unavailable"
    MISSING_TOOL = "missing-tool"
    NO_GPU = "no-gpu"
    NO_SHIM = "no-shim"
    OUT_OF_MEMORY = "out-of-memory"
    REPLAY = "replay"
    WEAK_REFERENCE = "weak-reference"


class Severity(Word):
    """Of a finding. An error rejects the candidate."""

    ERROR = "error"
    WARNING = "warning"


class Status(Word):
    """How a check ended."""

    PASS = "pass"
    FAIL = "fail"
    WARN = "warn"
    WAIVED = "waived"
    SKIPPED = "skipped"


class Stage(Word):
    """What a worker was doing when it failed."""

    BUILD = "build"
    CONSTRUCT = "construct"
    WEIGHTS = "weights"
    FIRST_CALL = "first call"
    CALL = "call"
    TIMING = "timing"


class Failure(Word):
    """How a candidate failed."""

    BUILD = "build"
    EXCEPTION = "exception"
    CRASH = "crash"
    FAULT = "fault"  # of the GPU
    HANG = "hang"


class Role(Word):
    """Which of the two models a worker holds."""

    CANDIDATE = "candidate"
    BASELINE = "baseline"


class Need(Word):
    """How much of the GPU."""

    NOTHING = "nothing"
    CONTEXT = "context"  # to make one, which disturbs no timing
    SHARE = "share"
    ALONE = "alone"


class Window(Word):
    """How calls are timed."""

    FENCED = "fenced"  # one behind a backlog, with fences: the speed-up
    DRAINED = "drained"  # several back to back, from an idle device: the latency
    BACKLOG = "backlog"  # one behind a backlog, as it is: the order and the kernels
