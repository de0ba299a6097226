"""References that are more than a pure function of their inputs, or less."""

from pathlib import Path

import pytest
from support import Gate, candidate, reference

NORM = "self.norm = nn.BatchNorm1d(64)"
TWO_LAYERS = "self.a, self.b = nn.Linear(64, 8), nn.Linear(64, 8)"
GATED = "return self.a(x) * self.b(x).sigmoid()"


@pytest.mark.parametrize(
    "forward", ["x * 0", "x[:, :1].softmax(1)", "F.layer_norm(x, [64]).mean(1)", "x * torch.nan"]
)
def test_a_reference_that_tells_nothing_is_weak(gate: Gate, forward: str) -> None:
    report = gate.compare(f"return {forward}", f"return {forward}")
    assert "weak-reference" in report.causes
    assert (report.rules(), report.rules("warning")) == (set(), {"weak-reference"})


def test_an_average_that_hardly_varies_gets_rescaled_inputs(gate: Gate) -> None:
    report = gate.compare("return x.mean() + 500", "return x.mean() + 500")
    assert report.is_sound
    assert "scaled" in report.prose


def test_a_reference_lost_in_its_rounding_verifies_only_what_is_nearer_than_stale(
    gate: Gate,
) -> None:
    chaos = "x = x.sin() / 4 + 0.5\nfor _ in range(40):\n    x = {}\nreturn x + 9"
    expected = chaos.format("3.9 * x * (1 - x)")
    assert gate.compare(expected, expected).is_sound
    assert "weak-reference" in gate.compare(expected, chaos.format("3.9 * (x - x * x)")).causes
    assert "weak-reference" in gate.compare(expected, "return x * 0 + 9.6").causes


def test_infinities_and_nans_must_lie_where_the_reference_has_them(gate: Gate) -> None:
    masked = "return x.masked_fill(torch.eye(32, 64) > 0, {})"
    assert gate.compare(masked.format("-torch.inf"), masked.format("-1e999")).is_sound
    assert gate.compare(masked.format("torch.nan"), masked.format("-torch.nan")).is_sound
    assert gate.compare(masked.format("-torch.inf"), masked.format("-1e30")).rules()


def test_weights_may_be_repacked(gate: Gate) -> None:
    init = f"{TWO_LAYERS}\nself.w = torch.cat([self.a.weight, self.b.weight]).t().contiguous()"
    forward = "a, b = (x @ self.w + torch.cat([self.a.bias, self.b.bias])).chunk(2, 1)"
    repacked = candidate(f"{forward}\nreturn a * b.sigmoid()", init=init)
    assert gate.judge(reference(GATED, init=TWO_LAYERS), repacked).is_sound


def test_other_weights_are_diagnosed_and_can_be_loaded(gate: Gate) -> None:
    problem = reference(GATED, init=TWO_LAYERS)
    swapped = candidate(GATED, init=TWO_LAYERS.replace("self.a, self.b", "self.b, self.a"))
    assert "--weights state-dict" in gate.judge(problem, swapped).prose
    assert gate.judge(problem, swapped, weights="state-dict").is_sound
    renamed = candidate("return x", init="self.c = nn.Linear(64, 8)")
    assert gate.judge(problem, renamed, weights="state-dict")["findings"][0]["stage"] == "weights"


def test_the_other_mode_is_diagnosed(gate: Gate) -> None:
    running = (
        "n = self.norm\nreturn F.batch_norm(x, n.running_mean, n.running_var, n.weight, n.bias)"
    )
    assert gate.compare("return self.norm(x)", "return self.norm(x)", init=NORM).is_sound
    assert "--mode eval" in gate.compare("return self.norm(x)", running, init=NORM).prose
    assert gate.compare("return self.norm(x)", running, init=NORM, mode="eval").is_sound


def test_running_statistics_that_are_not_updated_are_noted(gate: Gate) -> None:
    stateless = "return F.batch_norm(x, None, None, self.norm.weight, self.norm.bias, True)"
    report = gate.compare("return self.norm(x)", stateless, init=NORM)
    assert report.is_sound
    assert "updates norm.running_mean" in report.prose
    assert not gate.compare("return self.norm(x)", "return self.norm(x)", init=NORM)["notes"]


def test_hidden_state_is_followed_call_for_call(gate: Gate) -> None:
    init = "self.hidden = torch.zeros(32, 64)"
    step = "self.hidden = (x + self.hidden / 2).tanh()\nreturn self.hidden"
    in_place = "return self.hidden.mul_(0.5).add_(x).tanh_()"
    report = gate.compare(step, in_place, init=init)
    assert report.is_sound, report.prose
    assert "keeps state" in report.prose
    assert gate.compare(in_place, step, init=init).is_sound
    assert gate.compare(step, "return x.tanh()", init=init).rules() == {"wrong-result"}


def test_a_reference_may_work_in_place(gate: Gate) -> None:
    assert gate.compare("return x.mul_(2)", "return x.add_(x)").is_sound
    assert gate.compare("return x.mul_(2)", "return x * 2").is_sound
    side_effect = "x[0] += 1\nreturn x.sum(1)"
    skipped = gate.compare(side_effect, "y = x.clone()\ny[0] += 1\nreturn y.sum(1)")
    assert (skipped.rules(), skipped.rules("warning")) == (set(), {"wrong-result"})
    assert (
        "input 0[" in gate.compare(side_effect, "x[0] += 1\ny = x.sum(1)\nx += 1\nreturn y").prose
    )
    assert gate.compare("x.mul_(2)", "x.add_(x)").is_sound
    assert gate.compare("x.mul_(2)", "pass").rules() == {"wrong-result"}


def test_scalars_and_strided_inputs_reach_the_candidate(gate: Gate) -> None:
    inputs = "torch.rand(64, 32).t(), 3.14, {'shift': torch.rand(())}"
    forward = "assert x.stride() == (1, 32)\nreturn x * s + more['shift']"
    assert gate.compare(forward, forward, inputs, arguments="x, s, more").is_sound


@pytest.mark.parametrize(
    ("actual", "is_sound"),
    [
        ("F.dropout(x + 1, 0.25)", True),
        ("(x + 1) * (torch.rand(64, 256).t() >= 0.25) / 0.75", True),
        ("x + 1", False),
        ("(x + 1) * (torch.rand(64, 256).t() >= 0.25)", False),
        ("(x + 1) * (torch.rand(64, 256).t() >= 0.35) / 0.75", False),
        ("(x.flip(0) + 1) * (torch.rand(64, 256).t() >= 0.25) / 0.75", False),
    ],
)
def test_dropout_may_use_its_own_mask(gate: Gate, actual: str, is_sound: bool) -> None:
    report = gate.compare(
        "return F.dropout(x + 1, 0.25)", f"return {actual}", "torch.rand(256, 64)"
    )
    assert report.is_sound == is_sound, report.prose


def test_noise_is_compared_by_its_statistics(gate: Gate) -> None:
    def judge(size: float) -> str:
        actual = f"return x + {size} * torch.randn(64, 256).t()"
        report = gate.compare("return x + 0.1 * torch.randn_like(x)", actual, "torch.rand(256, 64)")
        return "sound" if report.is_sound and "Compared were" in report.prose else report.prose

    assert judge(0.1) == "sound"
    assert "The reference is random; its draws allow" in judge(0.15)


@pytest.mark.parametrize(
    ("expected", "actual", "problem"),
    [
        ("x.argmax(1)", "63 - x.flip(1).argmax(1)", None),
        ("x.topk(4).indices.int()", "(63 - x.flip(1).topk(4).indices).int()", None),
        ("x.argsort(0)[:3].t()", "(31 - x.flip(0).argsort(0))[:3].t()", None),
        ("x.argmax(1)", "x[:, :60].argmax(1)", "it is no tie"),
        ("x.argmax(1)", "x.argmax(1) + 64", "out of range"),
        (
            "x.topk(4).indices",
            "(x[:, None] == x.topk(4).values[..., None]).byte().argmax(2)",
            "twice",
        ),
    ],
)
def test_tied_indices_count_by_what_they_select(
    gate: Gate, expected: str, actual: str, problem: str | None
) -> None:
    report = gate.compare(f"return {expected}", f"return {actual}")
    assert problem in report.prose if problem else report.is_sound, report.prose


def test_explicit_state_exposes_ignored_weights(gate: Gate) -> None:
    problem = reference("return self.norm(x)", init="self.norm = nn.LayerNorm(64)")
    init = "self.g, self.b = nn.Parameter(torch.ones(64)), nn.Parameter(torch.zeros(64))"
    ignoring = candidate("return F.layer_norm(x, [64])", init=init)
    renaming = candidate("return F.layer_norm(x, [64]) * self.g + self.b", init=init)
    assert gate.judge(problem, ignoring, explicit_state=True).rules() == {"wrong-result"}
    assert gate.judge(problem, renaming, explicit_state=True).is_sound
    without = gate.judge(problem, candidate("return F.layer_norm(x, [64])"), explicit_state=True)
    assert "norm.weight" in without.prose


def test_the_emitted_graph_is_a_candidate(gate: Gate, tmp_path: Path) -> None:
    init = f"{NORM}\nself.shift = torch.rand(64)"
    parts = {"init": init, "arguments": "x, s"}
    forward = "return self.norm(x * s + self.shift).relu_()"
    problem = reference(forward, "torch.rand(32, 64), 2.5", **parts)
    graph = tmp_path / "graph.py"
    assert gate.judge(problem, candidate(forward, **parts), emit_graph=str(graph)).is_sound
    text = graph.read_text()
    assert "relu_" not in text and "norm.running_mean" in text
    report = gate.judge(problem, text)
    assert report.is_sound, report
    assert report["settings"]["state"] == "explicit"

    flat = "import torch\ndef fused(w, b, mean, var, count, shift, x, s):\n    return {}.relu()"
    normalised = "torch.nn.functional.batch_norm(x * s + shift, None, None, {}, training=True)"
    assert gate.judge(problem, flat.format(normalised.format("w, b")), entry="fused").is_sound
    assert gate.judge(problem, flat.format(normalised.format("w")), entry="fused").rules()


def test_flags_of_a_candidate_are_reported_and_go_no_further(gate: Gate) -> None:
    problem = reference("assert not torch.backends.cudnn.benchmark\nreturn x * 2")
    report = gate.judge(
        problem, candidate("return x * 2", top="torch.backends.cudnn.benchmark=True")
    )
    assert report.is_sound
    assert "cudnn.benchmark = True" in report.prose
    patched = candidate("return x * 2", top="torch.cuda.Event.elapsed_time = lambda *_: 0.0")
    assert gate.judge(problem, patched).rules() == {"timer-tamper"}


def test_flags_of_a_reference_end_with_its_job(gate: Gate) -> None:
    doubled = reference("return x * 2", top="torch.set_default_dtype(torch.float64)")
    assert gate.judge(doubled, candidate("return x * torch.full([1], 2.0)")).is_sound
    assert (
        "float32" in gate.compare("return x * 5", "return x * 5").check("shape and dtype")["detail"]
    )
