"""Whose fault it is when a worker fails or memory runs out, and how to say so."""

import re

from . import processes
from .device import Device
from .job import Job
from .remote import WorkerFailure
from .result import Finding, Result

_OUTPUT_BYTES = 6000
# More than the judge's own context and libraries take.
_NEIGHBOUR_BYTES = 3 << 30
_FAULT_SIGNS = ("illegal", "misaligned", "device-side assert", "launch failure", "invalid address")
_UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "bytes": 1}
_STAGES = {
    "build": "while it was imported",
    "construct": "in its constructor",
    "weights": "while it was given the reference's weights",
    "first call": "in its first call",
    "call": "in a call",
    "timing": "while it was timed",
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


def _printed(job: Job, role: str) -> str:
    try:
        with job.printed(role).open("rb") as file:
            file.seek(max(file.seek(0, 2) - (1 << 20), 0))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def _what_happened(failure: WorkerFailure, exit_code: int) -> str:
    when = _STAGES[failure.stage] + (f", on input {failure.case}" if failure.case else "")
    if failure.kind == "hung":
        return f"did not finish within {failure.details['seconds']:g} s {when}"
    if failure.kind == "died":
        return f"{processes.describe_exit(exit_code)} {when}"
    if failure.kind == "garbled":
        return f"disturbed the harness {when}, which then made no sense"
    error = str(failure.details["failed"])
    verb = "faulted the GPU" if any(sign in error.lower() for sign in _FAULT_SIGNS) else "failed"
    return f"{verb} {when}: {error}"


def _fix(failure: WorkerFailure, happened: str) -> str:
    if failure.details.get("missing_entry"):
        return "define a class ModelNew, or name the class or function with --entry"
    if failure.kind == "hung":
        limit = "--build-timeout" if failure.stage == "build" else "--timeout"
        return f"look for an endless loop or a deadlock; if it is only slow, raise {limit}"
    if happened.startswith("faulted"):
        return "check the kernel's indices and masks; compute-sanitizer names the access"
    if failure.stage == "weights":
        return "name and shape the weights as the reference does, or drop --weights state-dict"
    if failure.out_of_memory:
        return "allocate less"
    return "correct the error shown" if failure.kind == "raised" else "run it alone, to debug it"


def neighbour_bytes(device: Device) -> int:
    """What other programs hold of the device, once this job's processes have let go."""
    available, total = device.memory()
    held = total - available
    return held if held > _NEIGHBOUR_BYTES else 0


def report_shortage(result: Result, device: Device, who: str) -> None:
    if taken := neighbour_bytes(device):
        message = f"{who} ran out of memory while other programs held {taken / 2**30:.1f} GiB"
        result.cause("out-of-memory", message, retryable=True)
    else:
        message = f"{who} ran out of memory: the problem is too large to judge on this device"
        result.cause("out-of-memory", message)


def _asks_too_much(failure: WorkerFailure, device: Device, fair_share: int) -> bool:
    """Whether the candidate's own demand, rather than other processes, used the memory up."""
    text = str(failure.details.get("traceback", ""))
    asked = re.search(r"(?:Tried|tried) to allocate ([\d.]+) (\w+)", text)
    demand = float(asked[1]) * _UNITS.get(asked[2], 1) if asked else 0
    demand += float(failure.details.get("allocated", 0))
    if demand > device.memory()[1]:
        return True
    return not neighbour_bytes(device) and (not asked or demand > fair_share)


def report_worker_failure(
    result: Result, job: Job, failure: WorkerFailure, exit_code: int, device: Device, share: int
) -> None:
    """`share` is the memory that a candidate can fairly ask for."""
    is_candidate = failure.role == "candidate"
    happened = _what_happened(failure, exit_code)
    if failure.out_of_memory and not (is_candidate and _asks_too_much(failure, device, share)):
        report_shortage(result, device, f"the {failure.role}")
    elif not is_candidate:
        advice = "; try --baseline eager" if job.options.baseline == "inductor" else ""
        result.cause("baseline-failed", f"the baseline {happened}{advice}")
    else:
        details = failure.details
        missing = details.get("missing_entry")
        message = str(details["failed"]) if missing else f"the candidate {happened}"
        result.check(2 if failure.stage == "timing" else 1, "runs", "fail", message)
        result.findings.append(
            Finding(
                "candidate-failed",
                message,
                f"The checks stopped in the stage '{failure.stage}'.",
                _fix(failure, happened),
                output=_shortened(_printed(job, failure.role) + str(details.get("traceback", ""))),
                stage=failure.stage,
            ).at(details)
        )
