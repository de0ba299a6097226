"""Weights that start as constants get other values, in a way that packing and folding survive."""

import math
import random

import pytest
import torch
from gaia_harness.common.weights import WeightSource, initial_level
from gaia_harness.reference.trained import trained_values
from support import Gate, Report, candidate, reference

NORM = "self.norm = nn.LayerNorm(64)"
TWO_NORMS = "self.first, self.second = nn.LayerNorm(64), nn.LayerNorm(64)"
STATISTICS = "self.fc, self.norm = nn.Linear(64, 8), nn.BatchNorm1d(8)"
FOLD = """
    fc, norm = nn.Linear(64, 8), nn.BatchNorm1d(8)
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    self.w = nn.Parameter(fc.weight * scale[:, None])
    self.b = nn.Parameter((fc.bias - {}) * scale + norm.bias)"""


def against_norm(gate: Gate, forward: str, init: str, top: str = "") -> Report:
    problem = reference("return self.norm(x)", init=NORM)
    return gate.judge(problem, candidate(forward, init=init, top=top))


def is_checked(report: Report) -> bool:
    return (
        report.is_sound
        and not report["notes"]
        and report.check("other weights")["status"] == "pass"
    )


def test_statistics_may_be_folded_in_the_constructor_but_not_left_out(gate: Gate) -> None:
    def judge(mean: str) -> Report:
        folded = candidate("return F.linear(x, self.w, self.b)", init=FOLD.format(mean))
        return gate.judge(
            reference("return self.norm(self.fc(x))", init=STATISTICS), folded, mode="eval"
        )

    assert is_checked(judge("norm.running_mean"))
    wrong = judge("0")
    assert wrong.rules() == {"wrong-result"}
    assert "norm.running_mean" in wrong.prose and "--replay trained" in wrong.prose


@pytest.mark.parametrize(
    ("weights", "init", "top"),
    [
        (
            "self.g, self.b",
            "self.b, self.g = map(nn.Parameter, (torch.zeros(64), torch.ones(64)))",
            "",
        ),
        (
            "*self.both",
            f"{NORM}\nself.both = torch.tensor([p.tolist() for p in self.parameters()])",
            "",
        ),
        ("self.g, self.norm.bias", f"{NORM}\nself.g = nn.Parameter(torch.ones(64))", ""),
        ("*kept.setdefault(0, [p.clone() for p in self.parameters()])", NORM, "kept = {}"),
    ],
    ids=["renamed", "packed outside PyTorch", "beside a leftover", "cached in a global"],
)
def test_a_norms_weights_are_reached_however_they_are_kept(
    gate: Gate, weights: str, init: str, top: str
) -> None:
    report = against_norm(gate, f"return F.layer_norm(x, [64], {weights})", init, top)
    assert is_checked(report), report.prose


def test_a_renamed_weight_that_is_ignored_is_named(gate: Gate) -> None:
    report = against_norm(
        gate, "return F.layer_norm(x, [64], self.n.weight)", "self.n = nn.LayerNorm(64)"
    )
    assert "other values in norm.bias, it still gives" in report.prose


def test_a_weight_out_of_reach_is_said_and_rejects_nothing(gate: Gate) -> None:
    report = against_norm(gate, "return F.layer_norm(x, [64], self.g)", "self.g = torch.ones(64)")
    assert report.is_sound
    assert "norm.weight, norm.bias were not checked" in report.prose


def test_a_candidate_that_can_be_constructed_once_is_not_blamed(gate: Gate) -> None:
    report = against_norm(gate, "return self.norm(x)", f"{NORM}\nonce.pop()", "once = [0]")
    assert report.is_sound
    assert report.check("other weights")["status"] == "skipped"


def test_two_norms_may_be_made_in_any_order_but_not_confused(gate: Gate) -> None:
    problem = reference("return self.first(x) + self.second(x.sin())", init=TWO_NORMS)
    renamed = "self.b, self.a = nn.LayerNorm(64), nn.LayerNorm(64)"
    assert is_checked(
        gate.judge(problem, candidate("return self.a(x) + self.b(x.sin())", init=renamed))
    )
    confused = candidate("return self.first(x) + self.first(x.sin())", init=TWO_NORMS)
    assert gate.judge(problem, confused).rules() == {"wrong-result"}


def test_a_branch_that_starts_at_zero_counts_and_a_mask_stays(gate: Gate) -> None:
    init = """
        self.up = nn.Linear(64, 64, bias=False)
        nn.init.zeros_(self.up.weight)
        self.register_buffer('mask', torch.ones(64))"""
    expected = "return (x + self.up(x)) * self.mask"
    assert is_checked(gate.compare(expected, "return x + self.up(x)", init=init, precision="bf16"))
    assert "up.weight" in gate.compare(expected, "return x * self.mask", init=init).prose


def test_trained_values_keep_their_domain_and_leave_the_initial_value() -> None:
    generator = random.Random(0)
    for number in range(200):
        level = generator.choice([-1, 1]) * 10 ** generator.uniform(-8, 2)
        shape = generator.choice([[], [1], [50], [5, 10]])
        source = WeightSource(number, ["w"], "w", shape, level, is_trainable=True)
        values = trained_values(source, seed=0).draw(torch.Size(shape)).float()
        assert (values * math.copysign(1, level) > 0.009).all()
        assert abs(level) >= 1 or values.abs().max() <= 1
        assert (values - level).abs().max() > 0.15 * abs(level)


def test_only_constant_or_negligible_weights_have_a_level() -> None:
    draws = torch.linspace(-1, 1, 12).view(3, 4)
    assert initial_level(torch.full((3, 4), 0.25)) == 0.25
    assert initial_level(draws * 9e-5) == pytest.approx(9e-5)
    assert initial_level(draws * 1.1e-4) is None
    assert initial_level(torch.ones(3, 4).triu()) is None
