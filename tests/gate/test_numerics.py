"""The bounds, the edges and the chunked arithmetic, without any process."""

import math

import pytest
import torch
from gaia_harness.common import tensors
from gaia_harness.numerics import bounds
from gaia_harness.numerics.bounds import Bound, FixedBound, relative_bound, summation_roundoffs
from gaia_harness.numerics.operators import OperatorSurvey, _accumulates
from gaia_harness.numerics.rounding import InFloat64, Jitter, Tf32, to_float64
from gaia_harness.reference import edges
from gaia_harness.reference.inputs.dynamic import Dimension
from gaia_harness.reference.model_state import borrowed


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch: pytest.MonkeyPatch) -> None:
    for module in (tensors, bounds):
        monkeypatch.setattr(module, "CHUNK_ELEMENTS", 1000)
    torch.manual_seed(0)


def bound_of(expected: torch.Tensor, terms: int = 1, equal_terms: bool = False) -> Bound:
    relative = relative_bound(expected.dtype, summation_roundoffs(terms, equal_terms))
    return Bound(expected, relative, tensors.root_mean_square(expected))


def sum_in_order(columns: torch.Tensor) -> torch.Tensor:
    total = torch.zeros_like(columns[0])
    for column in columns:
        total += column
    return total


@pytest.mark.parametrize("draw", [torch.rand, torch.randn])
def test_the_worst_order_of_a_long_sum_is_within_the_bound(draw: object) -> None:
    columns = draw(16384, 256)
    bound = bound_of(columns.sum(0), terms=16384)
    assert bound.check(sum_in_order(columns)) is None
    assert bound.check(columns[:-1].sum(0) * 1.001)


def test_a_sum_of_equal_terms_gets_the_worst_case_bound() -> None:
    columns = torch.rand(64).expand(32768, 64)
    assert bound_of(columns.sum(0), 32768).check(sum_in_order(columns))
    assert bound_of(columns.sum(0), 32768, equal_terms=True).check(sum_in_order(columns)) is None


def test_the_worst_element_is_found_across_chunks() -> None:
    expected = torch.rand(50, 100) + 1
    actual = expected.clone()
    actual[3, 4] += 0.01
    actual[41, 7] = math.nan
    mismatch = bound_of(expected).check(actual)
    assert mismatch.summary.startswith("[41, 7] is nan")
    assert mismatch.detail.startswith("2 of 5,000")


def test_a_flip_excuses_its_own_element_and_no_other() -> None:
    expected = torch.rand(5000).round()
    flipped, other = expected.clone(), expected.clone()
    flipped[10], other[11] = 1 - expected[10], 1 - expected[11]
    bound = bound_of(expected)
    bound.observe(flipped)
    assert bound.check(flipped) is None
    assert bound.check(other).summary.startswith("[11]")


def test_a_bias_within_the_bound_of_each_element_is_caught_by_the_whole() -> None:
    expected = torch.ones(5000)
    bound = bound_of(expected)
    bound.observe(expected + 0.01 * (torch.arange(5000) % 100 == 0), by_element=False)
    assert "root mean square" in bound.check(expected + 0.02).detail


def test_huge_values_and_large_integers_compare_exactly_enough() -> None:
    huge = torch.full((10,), 1e35)
    assert bound_of(huge).check(huge * (1 + 1e-6)) is None
    assert bound_of(huge).check(huge * 1.01)
    integers = torch.tensor([2**60, 5])
    assert bound_of(integers).check(integers + torch.tensor([1, 0]))


def test_fixed_bounds_follow_the_options() -> None:
    assert FixedBound.chosen("derived", "fp32", None, None) is None
    assert FixedBound.chosen("derived", "fp32", 1e-3, None) == FixedBound(1e-3, 0)
    assert FixedBound.chosen("kernelbench", "bf16", None, 0.5) == FixedBound(1e-2, 0.5)


def test_a_digest_sees_one_bit_and_any_swap() -> None:
    values = torch.rand(2500)
    changed, swapped = values.clone(), values.clone()
    changed[2400] = -changed[2400]
    swapped[[1, 2]] = values[[2, 1]]
    digests = [tensors.digest(t) for t in (values, values.clone(), changed, swapped)]
    assert digests[0] == digests[1] and len(set(digests)) == 3
    assert tensors.first_difference(values, changed) == (2400, 1)


def test_an_element_is_named_by_its_index_in_any_layout() -> None:
    transposed = torch.arange(12).view(3, 4).t()
    assert tensors.element_name(transposed, 6) == "[2, 1]"
    assert tensors.flat(transposed)[6] == transposed[2, 1]


@pytest.mark.parametrize("name", [*edges.EDGES, "one-changed"])
def test_edges_keep_zeros_symmetry_and_labels(name: str) -> None:
    square = torch.rand(40, 40)
    inputs = [square.triu(), square + square.t(), square - square.t(), square.round(), square > 0.5]
    before = [tensor.clone() for tensor in inputs]
    if name in edges.EDGES:
        edges.apply_edge(edges.EDGES[name], inputs, signs_allowed=True)
    else:
        for tensor in inputs[:3]:
            edges.change_one_element(tensor, seed=1)
    assert torch.equal(inputs[0], inputs[0].triu())
    assert torch.equal(inputs[1], inputs[1].t()) and torch.equal(inputs[2], -inputs[2].t())
    assert list(map(torch.equal, inputs, before)) == [False, False, False, True, True]


def test_dynamic_sizes_hold_the_ends_and_awkward_ones() -> None:
    assert Dimension.parse("n=1:512").sizes() == [512, 1, 511, 2, 257, 255]
    assert Dimension.parse("0.1,b.0=7:7").sizes() == [7]


def test_the_longest_sum_is_read_from_the_operators() -> None:
    def longest(function: object) -> int:
        with OperatorSurvey() as survey:
            function(torch.rand(4, 6, 50))
        return survey.longest_sum

    assert longest(lambda x: x.relu()) == 1
    assert longest(lambda x: x @ x.mT) == longest(lambda x: x.softmax(2)) == 50
    assert longest(lambda x: x.mean()) == 1200
    assert longest(lambda x: torch.nn.functional.group_norm(x, 2)) == 150


def test_a_float64_run_overrides_named_types_and_leaves_the_model_alone() -> None:
    model = torch.nn.BatchNorm1d(3)
    with borrowed(model, lambda t: to_float64(t.data.clone())), InFloat64(), torch.no_grad():
        result = model(torch.rand(8, 3).float()) + torch.ones(3, dtype=torch.float16)
    assert result.dtype == torch.float64
    assert model.weight.dtype == torch.float32 and not model.running_mean.any()


def test_jitter_moves_what_is_rounded_and_nothing_that_is_exact() -> None:
    x = torch.rand(2000)
    before = x.clone()
    with Jitter(8, Tf32(), False, torch.Generator()):
        rounded, largest, mask = x.view(-1).exp(), x.max(), 1 - (x > 0.5).float()
    assert 0 < (rounded / x.exp() - 1).abs().max() < 1e-5
    assert largest == x.max() and torch.equal(mask, mask.round()) and torch.equal(x, before)


@pytest.mark.parametrize(
    ("shape", "axis", "dtype", "varies"),
    [
        ((9,), -1, torch.float64, True),
        ((1, 9), 1, torch.float32, True),
        ((2, 9), 1, torch.float32, False),
        ((9,), 0, torch.int64, False),
    ],
)
def test_only_the_scan_of_one_row_adds_in_no_fixed_order(shape, axis, dtype, varies) -> None:
    assert _accumulates("cumsum", [torch.ones(shape, dtype=dtype), axis]) == varies
