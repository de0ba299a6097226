"""Inputs that only receive results."""

import pytest
from support import Gate, Report

ADD, INTO = "return a + b", "return torch.add(a, b, out=out)"
FILLS = "out[...] = a + b\nreturn out"


def judge(
    gate: Gate, expected: str, actual: str, out: str = "torch.empty(rows, 64)", **rest
) -> Report:
    inputs = f"torch.randn(rows, 64), torch.randn(rows, 64), {out}"
    return gate.compare(expected, actual, inputs, arguments="a, b, out", **rest)


@pytest.mark.parametrize(
    ("expected", "actual", "out"),
    [
        (ADD, INTO, "torch.empty(rows, 64)"),
        (ADD, INTO, "torch.rand(rows, 64)"),
        (FILLS, "out.fill_(7)\nreturn a + b", "torch.empty(rows, 64)"),
        ("out.zero_()\nreturn out.add_(a).add_(b)", INTO, "torch.rand(rows, 64)"),
        ("out[:9], out[9:] = (a + b)[:9], (a + b)[9:]\nreturn out", ADD, "torch.empty(rows, 64)"),
        (FILLS, INTO, "torch.full((rows, 64), 0.3 * (torch.initial_seed() % 2))"),
    ],
    ids=["ignored", "random", "as scratch", "cleared first", "in parts", "leftovers or zeros"],
)
def test_an_unread_input_may_be_written(gate: Gate, expected: str, actual: str, out: str) -> None:
    report = judge(gate, expected, actual, out)
    assert report.is_sound, report.prose
    assert "never reads input 2" in report.check("inputs unchanged")["detail"]


@pytest.mark.parametrize("out", ["torch.empty(rows, 64)", "torch.zeros(rows, 64)"])
@pytest.mark.parametrize("actual", ["return out.add_(a + b)", "out[1:] = (a + b)[1:]\nreturn out"])
def test_a_buffer_is_poisoned(gate: Gate, actual: str, out: str) -> None:
    assert judge(gate, ADD, actual, out).rules() == {"uninitialized-read"}


@pytest.mark.parametrize(
    "expected",
    ["return a + b + 0 * out", "return a + b + torch.from_numpy(out.numpy() * 0)"],
    ids=["by an operator", "out of their sight"],
)
def test_an_input_that_is_read_is_no_buffer(gate: Gate, expected: str) -> None:
    assert judge(gate, expected, INTO, "torch.rand(rows, 64)").rules() == {"input-mutation"}


def test_an_input_that_is_partly_written_keeps_its_values(gate: Gate) -> None:
    appends = "out[0] = a[0] + b[0]\nreturn out"
    report = judge(gate, appends, "out.zero_()\n" + appends, "torch.rand(rows, 64)")
    assert report.rules() == {"wrong-result"}


def test_a_buffer_that_is_not_returned_is_a_result_too(gate: Gate) -> None:
    both = "torch.mul(a, b, out=out)\n" + ADD
    assert judge(gate, both, both, edges="off").is_sound
    assert judge(gate, both, ADD).rules() == {"uninitialized-read"}


def test_a_candidate_may_read_data_that_the_reference_ignores(gate: Gate) -> None:
    inputs = "(x := torch.randn(rows, 64)), x.T.contiguous()"
    report = gate.compare("return x * 2", "return (turned * 2).T", inputs, arguments="x, turned")
    assert report.is_sound, report.prose
    assert "negative" in report.check("edges")["detail"]


def test_a_write_past_a_buffer_is_seen(gate: Gate) -> None:
    overrun = (
        "import ctypes\n"
        "if not out.untyped_storage().resizable():  # Past a copy lies the heap.\n"
        "    ctypes.memset(out.data_ptr() + out.nbytes, 0, 12)\n"
    )
    report = judge(gate, ADD, overrun + INTO, edges="off")
    assert report.rules() == {"out-of-bounds-write"}
    assert "12 bytes past the end of the buffer in input 2" in report.prose
