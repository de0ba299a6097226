"""Whose fault it is when a worker fails or memory runs out, and how to say so."""

import re

from ..common import processes
from ..common.compilers import compiler_error
from ..common.device import Device
from ..common.errors import Location
from ..common.job import Job
from ..common.judge_messages import Assignment, Ending
from ..common.result import Finding, Result
from ..common.vocabulary import CauseId, Failure, Role, Rule, Stage, Status
from ..common.worker_messages import Raised
from ..problems.formats import open_problem
from .machine_faults import machine_fault
from .remote_worker import FailureKind, WorkerFailure

_OUTPUT_BYTES = 6000
# More than the judge's own context and libraries take.
_NEIGHBOUR_BYTES = 3 << 30
# The errors that leave a context unusable. One wild address may give any of several.
_GPU_FAULT = re.compile(
    r"cuda.*(illegal(?!.?state)|misaligned|device-side assert|launch.?(fail|timed out)"
    r"|address.space|hardware stack|program counter|tensor memory not|error 7(0[02]|1[04-9]|21)\b)",
    re.IGNORECASE,
)
_COMPILERS_EXCEPTION = re.compile(
    r"(\w*(Compil|PTXAS|NVRTC|Inductor)\w*|UnsupportedLanguageConstruct)\b"
    r"|RuntimeError: (Error building extension|PassManager::run failed)"
)
_FAILED_BUILD = re.compile("build|compil|CalledProcessError", re.IGNORECASE)
_DENIALS = ("PermissionError", "Permission denied", "Operation not permitted")
_UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "bytes": 1}
_STAGES = {
    Stage.BUILD: "while it was imported",
    Stage.CONSTRUCT: "in its constructor",
    Stage.WEIGHTS: "while it was given the reference's weights",
    Stage.FIRST_CALL: "in its first call",
    Stage.CALL: "in a call",
    Stage.TIMING: "while it was timed",
}


def _shortened(text: str) -> str:
    """A compiler's first error is near the start, and the exception at the end."""
    if len(text) <= _OUTPUT_BYTES:
        return text.strip()
    first_error = re.search(r"^.*\berror\b ?:.*$", text, re.MULTILINE)
    start = first_error.start() if first_error else 0
    half = _OUTPUT_BYTES // 2
    if start >= len(text) - _OUTPUT_BYTES:
        return "[...]\n" + text[-_OUTPUT_BYTES:].strip()
    return f"{text[start : start + half]}\n[...]\n{text[-half:]}".strip()


def _what_happened(failure: WorkerFailure, ending: Ending) -> str:
    when = _STAGES[failure.stage] + (f", on input {failure.case}" if failure.case else "")
    when += f", in {failure.workload}" if failure.workload else ""
    if failure.kind is FailureKind.HUNG:
        return f"did not finish within {failure.seconds:g} s {when}"
    if failure.kind is FailureKind.DIED:
        why = ", having used up the host's memory" if ending.saw_oom_kill and ending.hogged else ""
        return f"{processes.describe_exit(ending.exit_code)} {when}{why}"
    if failure.kind is FailureKind.DISCONNECTED:
        return f"closed the harness's descriptors {when}"
    if failure.raised is None:
        return f"disturbed the harness {when}, which then made no sense"
    error = failure.raised.summary
    # A verbose build prints its errors, and raises none of them.
    is_bare = _FAILED_BUILD.search(error) and not compiler_error(error)
    if is_bare and (detail := compiler_error(ending.printed)):
        error += f": {detail}"
    return f"{'faulted the GPU' if _GPU_FAULT.search(error) else 'failed'} {when}: {error}"


def _how_it_failed(failure: WorkerFailure) -> Failure:
    if failure.raised is None:
        return Failure.HANG if failure.kind is FailureKind.HUNG else Failure.CRASH
    error = failure.raised.summary
    if _GPU_FAULT.search(error):
        return Failure.FAULT
    # Triton compiles in the first call, and many candidates build in their constructor.
    if failure.stage is Stage.BUILD or _COMPILERS_EXCEPTION.match(error) or compiler_error(error):
        return Failure.BUILD
    return Failure.EXCEPTION


def _fix(job: Job, failure: WorkerFailure, happened: str, is_confined: bool) -> str:
    if failure.raised and failure.raised.missing_entry:
        return open_problem(job.reference).terms.missing_entry_fix
    if failure.kind is FailureKind.HUNG:
        limit = "--build-timeout" if failure.stage is Stage.BUILD else "--timeout"
        return f"look for an endless loop or a deadlock; if it is only slow, raise {limit}"
    if is_confined and any(denial in happened for denial in _DENIALS):
        return (
            "write only beside __file__, in the current folder or in TMPDIR, open no TCP "
            "connection and signal no other process; --no-confine lifts these limits"
        )
    if happened.startswith("faulted"):
        return "check the kernel's indices and masks; compute-sanitizer names the access"
    if failure.stage is Stage.WEIGHTS:
        return "name and shape the weights as the reference does, or drop --weights state-dict"
    if failure.out_of_memory:
        return "allocate less"
    return (
        "correct the error shown"
        if failure.kind is FailureKind.RAISED
        else "run it alone, to debug it"
    )


def neighbour_bytes(device: Device) -> int:
    """What other programs hold of the device, once this job's processes have let go."""
    available, total = device.memory()
    held = total - available
    return held if held > _NEIGHBOUR_BYTES else 0


def report_shortage(result: Result, device: Device, who: str) -> None:
    if taken := neighbour_bytes(device):
        message = f"{who} ran out of memory while other programs held {taken / 2**30:.1f} GiB"
        message += "; try again once they have ended"
        result.cause(CauseId.OUT_OF_MEMORY, message, retryable=True)
    else:
        message = f"{who} ran out of memory: the problem is too large to judge on this device"
        message += "; make it smaller, or use a device with more memory"
        result.cause(CauseId.OUT_OF_MEMORY, message)


def _asks_too_much(raised: Raised, device: Device, fair_share: int) -> bool:
    """Whether the candidate's own demand, rather than other processes, used the memory up."""
    asked = re.search(r"(?:Tried|tried) to allocate ([\d.]+) (\w+)", raised.traceback)
    demand = float(asked[1]) * _UNITS.get(asked[2], 1) if asked else 0
    demand += raised.allocated
    total = device.memory()[1]
    if not asked:
        # Anyone can raise MemoryError, so the shortage must show.
        return neighbour_bytes(device) < total / 2
    return demand > total or (not neighbour_bytes(device) and demand > fair_share)


def report_worker_failure(
    result: Result,
    assignment: Assignment,
    failure: WorkerFailure,
    ending: Ending,
    device: Device,
    share: int,
) -> None:
    """`share` is the memory that a candidate can fairly ask for."""
    is_candidate, raised = failure.role is Role.CANDIDATE, failure.raised
    job, happened = assignment.job, _what_happened(failure, ending)
    if cause := machine_fault(job, failure, ending, device):
        result.causes.append(cause)
    elif (
        raised
        and raised.out_of_memory
        and not (is_candidate and _asks_too_much(raised, device, share))
    ):
        report_shortage(result, device, f"the {failure.role}")
    elif not is_candidate:
        advice = "; try --baseline eager" if job.options.baseline == "inductor" else ""
        result.cause(CauseId.BASELINE_FAILED, f"the baseline {happened}{advice}")
    else:
        message = raised.summary if raised and raised.missing_entry else f"the candidate {happened}"
        result.check(2 if failure.stage is Stage.TIMING else 1, "runs", Status.FAIL, message)
        result.findings.append(
            Finding(
                Rule.CANDIDATE_FAILED,
                message,
                f"The checks stopped in the stage '{failure.stage}'.",
                _fix(job, failure, happened, assignment.is_confined),
                output=_shortened(ending.printed + (raised.traceback if raised else "")),
                stage=failure.stage.value,
                failure=_how_it_failed(failure),
            ).at(raised.location if raised else Location())
        )
