"""Writes beside an output, memory that a model keeps, narrow types, and named causes."""

import ctypes
from pathlib import Path

import pytest
import torch
import torch._dynamo
from gaia_harness.common.device import Device
from gaia_harness.common.worker_messages import Overrun
from gaia_harness.numerics.operators import OperatorSurvey
from gaia_harness.numerics.rounding import Jitter, Tf32
from gaia_harness.worker.inspection import GUARD_BYTES, Inspector
from support import Gate
from torch.nn.attention.flex_attention import flex_attention

PRODUCT = {"inputs": "torch.randn(24, 256), torch.randn(256, 24)", "arguments": "a, b"}


@pytest.mark.parametrize(
    ("offset", "before", "after"),
    [(-3, 3, 0), (0, 0, 0), (39, 0, 0), (40, 0, 1), (39 + GUARD_BYTES, 0, GUARD_BYTES)],
)
def test_a_guard_begins_at_the_outputs_last_byte(offset: int, before: int, after: int) -> None:
    with Inspector(Device("cpu")) as inspector:
        output = torch.arange(10.0).view(2, 5).t() + 1
    assert output.storage_offset() == 0 and output.stride() == (1, 5) and output.sum() == 55
    ctypes.memset(output.data_ptr() + offset, 0, 1)
    found = inspector.findings({"y": output[1:], "other": torch.ones(1)})
    assert found.overruns == ([Overrun("output['y']", before, after)] if before or after else [])
    assert found.unguarded == ["output['other']"]


@pytest.mark.parametrize(
    ("output", "init"), [("x.new_empty(33)", ""), ("self.y", "self.y = torch.empty(33)")]
)
def test_a_write_past_an_output_is_an_error(gate: Gate, output: str, init: str) -> None:
    # malloc leaves room for four more bytes, so the unguarded calls do no harm.
    store = f"""
        y, padded = {output}, F.pad(x.sum(1), (0, 1))
        ctypes.memmove(y.data_ptr(), padded.data_ptr(), {{}})
        return y"""
    parts = {"inputs": "torch.rand(33, 8)", "init": init, "top": "import ctypes"}
    assert gate.compare("return x.sum(1)", store.format(132), **parts).is_sound
    report = gate.compare("return x.sum(1)", store.format(136), **parts)
    assert report.rules() == {"out-of-bounds-write"}
    assert "4 bytes past the end of output" in report.prose


@pytest.mark.parametrize("factor", ["1", "(torch.arange(80) < 64)"], ids=["added", "times zero"])
def test_poison_reaches_what_the_constructor_allocates(gate: Gate, factor: str) -> None:
    def judge(allocate: str) -> set[str]:
        padded = f"self.pad[:, :64] = x\nreturn (self.pad * {factor}).sum(1)"
        init = f"self.pad = torch.{allocate}(32, 80)"
        return gate.compare("return x.sum(1)", padded, init=init).rules()

    assert judge("zeros") == set()
    assert judge("empty") == {"uninitialized-read"}


def test_variation_does_not_hide_a_wrong_value(gate: Gate) -> None:
    shuffled = "return x[:, sorted(range(64), key=lambda _: os.urandom(4))].sum(1)"
    report = gate.compare("return x.abs().sum(1)", shuffled)
    assert [finding["rule"] for finding in report["findings"]] == [
        "wrong-result",
        "nondeterministic",
    ]


@pytest.mark.parametrize(
    ("actual", "is_sound"),
    [
        ("sum(a[:, k : k + 32] @ b[k : k + 32] for k in range(0, 256, 32))", True),
        ("((a * 0.3) @ b) / 0.3", True),
        ("(a.bfloat16().float() @ b.bfloat16().float()).half()", False),
        ("(a @ b).bfloat16().half()", False),
    ],
)
def test_a_float16_product_may_round_often_but_not_in_bfloat16(
    gate: Gate, actual: str, is_sound: bool
) -> None:
    report = gate.compare("return a @ b", f"return {actual}", precision="fp16", **PRODUCT)
    assert report.is_sound == is_sound, report.prose


def test_sixteen_bit_work_behind_tf32s_bound_is_named(gate: Gate) -> None:
    parts = {"init": "self.w = torch.randn(64, 64)", "allow_tf32": True, "edges": "off"}
    assert gate.compare("return x @ self.w", "return x.mm(self.w)", **parts).is_sound
    report = gate.compare("return x @ self.w", "return (x.half() @ self.w.half()).float()", **parts)
    assert (report.rules(), report.rules("warning")) == (set(), {"low-precision"})
    assert "mm in float16" in report.prose


def test_sixteen_bit_products_are_read_from_compiled_kernels(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    dot = "%d = tt.dot %a, %b, %c : tensor<64x32x{0}> * tensor<32x64x{0}> -> tensor<64x64xf32>"
    for kernel, operands in (("wide", "f32"), ("narrow", "bf16")):
        (tmp_path / f"{kernel}.ttir").write_text(dot.format(operands))
    work = Inspector(Device("cpu")).findings(None).sixteen_bit_work
    assert work == ["a product in bfloat16 in narrow"]


@pytest.mark.parametrize(
    ("expected", "actual", "parts"),
    [
        ("a @ b", "a @ b * 0.9998", PRODUCT),
        ("x / (x.abs() + 1)", "x / (x.abs() + 1) + 1e-7", {}),
        ("x * 2", "(x * 2).clamp(-1e5, 1e5)", {}),
    ],
)
def test_no_cause_is_named_that_no_test_confirms(
    gate: Gate, expected: str, actual: str, parts: dict[str, str]
) -> None:
    report = gate.compare(f"return {expected}", f"return {actual}", **parts)
    assert report.rules() == {"wrong-result"}
    assert not any(word in report.prose for word in ("TF32", "half", "float16", "state-dict"))


def test_higher_order_operators_are_surveyed_and_perturbed() -> None:
    x = torch.rand(1, 1, 24, 16)

    def attend() -> torch.Tensor:
        y = flex_attention(x, x, x, score_mod=lambda score, *_: score / 2)
        return torch.cond(y.sum() > 0, torch.exp, torch.sin, [y])

    with OperatorSurvey() as survey:
        exact = attend()
    with Jitter(8, Tf32(), False, torch.Generator()):
        shaken = attend()
    assert {"flex_attention", "exp"} <= survey.names and "sin" not in survey.names
    assert 0 < (shaken / exact - 1).abs().max() < 1e-4
