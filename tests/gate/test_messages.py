"""What decoding accepts, and the JSON that the C++ program reads."""

import json
from pathlib import Path

import pytest
from gaia_harness.common.codec import MalformedMessage, decode, encode
from gaia_harness.common.errors import Location
from gaia_harness.common.outputs import OutputLeaf
from gaia_harness.common.result import Finding, JobError, Result, Timing, WorkerWindows
from gaia_harness.common.vocabulary import CauseId, Rule, Status
from gaia_harness.common.worker_messages import Called, Done
from gaia_harness.server.tool_messages import JobFinished

CALLED = Called([OutputLeaf("output", "a Python int", offset=0)], [1], 0.5)


def changed(**fields: object) -> bytes:
    keyed = {name.replace("_", "-"): value for name, value in fields.items()}
    return json.dumps(json.loads(encode(CALLED)) | keyed).encode()


def test_a_message_is_decoded_as_its_own_kind() -> None:
    assert decode(changed(), [Done, Called]) == CALLED


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(b"[]", id="no object"),
        pytest.param(b"[" * 100_000, id="too deep"),
        pytest.param(encode(Done()), id="another kind"),
        pytest.param(changed(outputs=[{"path": "output"}]), id="missing field"),
        pytest.param(changed(reshaped=[True]), id="bool for int"),
        pytest.param(changed(reshaped="1"), id="text for list"),
        pytest.param(changed(host_seconds=10**400), id="beyond a float"),
    ],
)
def test_anything_else_is_malformed(line: bytes) -> None:
    with pytest.raises(MalformedMessage):
        decode(line, [Called])


def test_the_tool_gets_a_result_under_the_keys_that_traces_store() -> None:
    result = Result(timing=[Timing(0, None, WorkerWindows(Path("/logs"), 9, 20, 6, 5), 20, 6, 8)])
    result.check(1, "values", Status.FAIL, "wrong")
    result.cause(CauseId.NO_GPU, "why")
    result.findings.append(Finding(Rule.WRONG_RESULT, "m", "e", "f").at(Location("a.py", 3, "g")))
    assert json.loads(encode(JobFinished(4, result, "GPU-1"))) == {
        "job": 4,
        "gpu": "GPU-1",
        "result": {
            "checks": [{"gate": 1, "name": "values", "status": "fail", "detail": "wrong"}],
            "findings": [
                {"rule": "wrong-result", "message": "m", "explanation": "e", "fix": "f"}
                | {"severity": "error", "count": 1, "file": "a.py", "line": 3, "function": "g"}
                | {"output": "", "stage": "", "failure": None}
            ],
            "causes": [{"id": "no-gpu", "message": "why", "retryable": False}],
            "notes": [],
            "settings": {},
            "workloads": [],
            "timing": [
                {
                    "workload": 0,
                    "baseline": None,
                    "candidate": {
                        "logs": "/logs",
                        "pid": 9,
                        "fenced": 20,
                        "drained": 6,
                        "backlog": 5,
                    },
                    "kept-fenced": 20,
                    "kept-drained": 6,
                    "calls-in-drained": 8,
                }
            ],
        },
    }
    assert (
        encode(JobFinished(4, JobError("no")))
        == b'{"job": 4, "result": {"error": "no"}, "gpu": ""}'
    )
