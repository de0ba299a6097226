"""Edge inputs reach integers, fp8, fp4 and the ends of sums, and stay within what can occur."""

from collections.abc import Callable

import pytest
import torch
from gaia_harness.numerics.bounds import Bound, relative_bound, summation_roundoffs
from gaia_harness.numerics.narrow_floats import decode, editable
from gaia_harness.reference import edges
from gaia_harness.reference.inputs.domains import Domain, OriginTracker
from gaia_harness.reference.inputs.integer_edges import integer_range
from support import Gate, candidate, reference
from torch import Tensor, rand, randint, randn


@pytest.mark.parametrize(
    ("make", "domain"),
    [
        (lambda: rand(8, 8) * rand(()), Domain.FREE),
        (lambda: randn(8, 8) * randn(8, 1).exp(), Domain.FREE),
        (lambda: randn(8, 8).abs().t().half() * 2, Domain.ONE_SIGN),
        (lambda: randn(8, 8).abs() + 1, Domain.BOUNDED),
        (lambda: -randn(8, 8).exp_(), Domain.BOUNDED),
        (lambda: randn(8, 8).sigmoid(), Domain.BOUNDED),
        (lambda: randn(8, 8).softmax(0), Domain.NORMALISED),
        (lambda: torch.nn.functional.normalize(randn(8, 8)), Domain.NORMALISED),
    ],
)
def test_edges_stay_in_the_domain_that_an_input_was_made_in(
    make: Callable[[], Tensor], domain: Domain
) -> None:
    with OriginTracker() as tracker:
        usual = make()
    assert tracker.origins([usual])[0].domain is domain
    for edge in edges.EDGES.values() if domain else ():
        changed = usual.clone()
        edges.apply_edge(edge, [changed], signs_allowed=True, domains=[domain])
        assert torch.equal(changed.sign(), usual.sign())
        if domain >= Domain.BOUNDED:
            assert usual.min() <= changed.min() and changed.max() <= usual.max()
            assert float(changed.sum()) == pytest.approx(float(usual.sum()), rel=1e-4)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: [randint(3, 5000, (4,)).int()], ("drawn", 3, 4999)),
        (lambda: [rand(4, 4) > 0.5], ("drawn", 0, 1)),
        (lambda: [torch.full((4,), 16), rand(4, 16)], ("repeated", 1, 16)),
        (lambda: [torch.randperm(9)], ("permutation", 0, 8)),
        (lambda: [randint(99, (9,)).sort().values], None),
        (lambda: [n := randint(1, 9, (9,)), n.cumsum(0)], None),
        (lambda: [torch.full((4,), 16), rand(64, 3)], None),
        (lambda: [torch.arange(5), rand(4, 3)], None),
        (lambda: [torch.ones(4, 4).tril().bool()], None),
    ],
)
def test_integers_change_only_where_no_structure_can_break(
    make: Callable[[], list[Tensor]], expected: tuple[str, int, int] | None
) -> None:
    with OriginTracker() as tracker:
        inputs = make()
    found = integer_range(inputs[0], tracker.origins(inputs)[0], inputs[1:])
    assert (found and (found.kind, found.low, found.high)) == expected
    for seed in range(10) if found else ():
        changed = inputs[0].clone()
        found.change_one(changed, seed)
        assert int((changed != inputs[0]).sum()) == (2 if found.kind == "permutation" else 1)
        assert found.low <= int(changed.min()) and int(changed.max()) <= found.high


def test_an_integer_input_is_tried_at_its_ends(gate: Gate) -> None:
    def judge(actual: str) -> str:
        inputs = "torch.rand(5000, 4), torch.randint(5000, (8,))"
        report = gate.compare("return table[ids]", actual, inputs, arguments="table, ids")
        return "sound" if report.is_sound else report.prose

    assert judge("return table.index_select(0, ids)") == "sound"
    assert "--replay highest-1" in judge("return table[ids.clamp(max=4998)]")


def test_a_mask_that_is_generated_full_must_be_read(gate: Gate) -> None:
    parts = {"inputs": "torch.rand(8, 16), torch.ones(8, 16).bool()", "arguments": "x, keep"}
    expected = "return (x * keep).sum(1)"
    assert gate.compare(expected, "return x.where(keep, 0).sum(1)", **parts).is_sound
    ignoring = gate.compare(expected, "return x.sum(1)", **parts)
    assert "--replay lowest-1" in ignoring.prose and "earlier call" not in ignoring.prose


@pytest.mark.parametrize("dtype", ["float8_e5m2", "float4_e2m1fn_x2"])
def test_narrow_inputs_get_edges(gate: Gate, dtype: str) -> None:
    inputs = f"torch.randint(8, (8, 32), dtype=torch.uint8).view(torch.{dtype})"
    expected = "return x.view(torch.uint8).int().sum(1)"
    assert gate.compare(expected, "return x.view(torch.uint8).sum(1)", inputs).is_sound
    unsigned = "return (x.view(torch.uint8) & 0x77).sum(1)"
    assert "--replay negative" in gate.compare(expected, unsigned, inputs).prose


def test_narrow_values_are_rounded_back_and_saturate() -> None:
    packed = torch.arange(256).byte().view(torch.float4_e2m1fn_x2)
    before = decode(packed)
    with editable(packed) as values:
        values.mul_(-2)
    assert torch.equal(decode(packed), (before * -2).clamp(-6, 6))
    with editable(fp8 := torch.ones(3).to(torch.float8_e4m3fn)) as values:
        values.mul_(1e6)
    assert fp8.float().tolist() == [448] * 3


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("terms", [256, 5001, 300_000])
def test_a_spike_shows_a_missing_end_of_a_sum_and_no_sound_order(
    dtype: torch.dtype, terms: int
) -> None:
    values = rand(terms, generator=torch.Generator().manual_seed(terms)).to(dtype)
    edges.spike_ends(values, terms)

    def mean(part: Tensor) -> Tensor:
        return (part.float().sum() / terms).to(dtype)

    relative = relative_bound(dtype, summation_roundoffs(terms, equal_terms=True))
    bound = Bound(mean(values), relative, float(mean(values)))
    assert bound.check(mean(values.flip(0))) is None
    assert bound.check(mean(values[1:])) and bound.check(mean(values[:-1]))


def test_a_sum_without_its_last_element_fails(gate: Gate) -> None:
    def judge(actual: str) -> str:
        report = gate.compare("return x.abs().mean()", actual, "torch.rand(50_001)")
        return "sound" if report.is_sound else report.prose

    assert judge("return (x[:-1].abs().sum() + x[-1].abs()) / len(x)") == "sound"
    assert "--replay spike-0" in judge("return x[:-1].abs().sum() / len(x)")


def test_a_positive_input_is_not_negated_but_is_scaled(gate: Gate) -> None:
    inputs = "torch.randn(8, 16).abs()"
    assert gate.compare("return x * x", "return (2 * x.log()).exp()", inputs).is_sound
    assert (
        "--replay large" in gate.compare("return x * 2", "return x.clamp(0, 9) * 2", inputs).prose
    )


def test_an_edge_on_which_ties_decide_is_skipped(gate: Gate) -> None:
    expected = "return torch.arange(64.0).sqrt()[x.topk(2).indices]"
    report = gate.compare(expected, expected.replace("x.topk", "63 - x.flip(1).topk"))
    assert report.is_sound, report.prose
    assert "order of ties" in report.check("edges")["detail"]
    assert gate.compare(expected, expected.replace("x.topk", "x.abs().topk")).rules()


def test_a_reference_that_tells_only_on_an_edge_is_not_weak(gate: Gate) -> None:
    expected = "return (x - 2).relu()"
    assert gate.compare(expected, "return x.clamp(min=2) - 2").is_sound
    assert gate.compare(expected, "return x * 0").rules() == {"wrong-result"}
    assert "weak-reference" in gate.compare(expected, expected, edges="off").causes


def test_a_candidate_may_use_the_references_names(gate: Gate) -> None:
    problem = reference("return x / rows")
    borrowing = (
        "class ModelNew(Model):\n    def forward(self, x):\n        return torch.div(x, rows)"
    )
    assert gate.judge(problem, borrowing).is_sound
    assert "NameError" in gate.judge(problem, candidate("return x / columns")).prose
