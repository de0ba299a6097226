"""Sound reformulations pass, and wrong values fail with a finding that helps."""

import re

import pytest
from support import Gate, candidate, reference

PRODUCT = {"inputs": "torch.rand(48, 512), torch.rand(512, 40)", "arguments": "a, b"}
TRUNCATE = "def tf32(t):\n    return (t.view(torch.int32) & -8192).view(torch.float32)"


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("x.sum(1)", "sum(x.unbind(1))"),
        ("x.sum()", "sum(x.sum(1).flip(0).unbind())"),
        ("x.tanh()", "2 * torch.sigmoid(2 * x) - 1"),
        ("F.elu(x)", "torch.where(x > 0, x, x.exp() - 1)"),
        ("x.softmax(1)", "(x - x.logsumexp(1, True)).double().exp().float()"),
        ("x.cumsum(1)", "x @ torch.ones(64, 64).triu()"),
        ("x.t()", "x.t().contiguous()"),
        ("x[:, ::2].clone()", "x[:, ::2]"),
        ("(x * 3.3).floor()", "(x / (1 / 3.3)).floor()"),
        ("x.mean().item()", "(x.sum() / x.numel()).item()"),
        ("torch.fft.rfft(x)", "torch.fft.rfft(x.double()).to(torch.complex64)"),
        (
            "F.layer_norm(x, [64])",
            "(x - x.mean(1, True)) * (x.square().mean(1, True) - x.mean(1, True) ** 2 + 1e-5)**-.5",
        ),
    ],
)
def test_a_reformulation_is_sound(gate: Gate, expected: str, actual: str) -> None:
    report = gate.compare(f"return {expected}", f"return {actual}")
    assert report.is_sound, report.prose
    assert (report["verdict"], report["speedup"]) == ("inconclusive", None)


@pytest.mark.parametrize(
    ("expected", "actual", "case"),
    [
        ("x.relu()", "x.clone()", "negative"),
        ("x.clamp(-1, 1)", "x.clamp(min=-2)", "signed"),
        ("F.normalize(x)", "x / x.norm(dim=1, keepdim=True)", "zero"),
        ("x.softmax(1)", "x.exp() / x.exp().sum(1, True)", "large"),
        ("x.amax(1)", "(x * (x == x.amax(1, True))).sum(1)", "constant"),
        ("x * 2", "(x * 2).clamp(-65504, 65504)", "huge"),
        ("x * 2", "x * 2 * (x.abs() > 1e-7)", "tiny"),
        ("F.gelu(x)", "F.gelu(x, approximate='tanh')", "seed-0"),
        ("x.var(1)", "x.var(1, correction=0)", "seed-0"),
    ],
)
def test_a_wrong_candidate_fails_on_the_input_that_shows_it(
    gate: Gate, expected: str, actual: str, case: str
) -> None:
    report = gate.compare(f"return {expected}", f"return {actual}")
    assert report.rules() == {"wrong-result"}
    assert f"--replay {case}" in report.prose


def test_one_wrong_element_is_named_with_both_values_and_can_be_replayed(gate: Gate) -> None:
    wrong = "y = x.abs()\ny[5, 7] = x[5, 7]\nreturn y"
    message = gate.compare("return x.abs()", wrong, seed=3)["findings"][0]["message"]
    assert re.fullmatch(
        r"output\[5, 7\] is -(\S+) where the reference has \1, .* negative", message
    )
    replayed = gate.compare("return x.abs()", wrong, seed=3, replay="negative")
    assert replayed["findings"][0]["message"] == message
    assert not gate.compare("return x.abs()", wrong, seed=3, replay="tied")["findings"]
    assert "no such input" in gate.compare("return x.abs()", wrong, replay="odd")["error"]


def test_edges_can_warn_or_be_left_out(gate: Gate) -> None:
    warned = gate.compare("return x.relu()", "return x.clone()", edges="warn")
    assert (warned.rules(), warned.rules("warning")) == (set(), {"wrong-result"})
    assert gate.compare("return x.relu()", "return x.clone()", edges="off").is_sound


def test_an_edge_outside_the_domain_is_skipped_and_said(gate: Gate) -> None:
    report = gate.compare("return (x + 1e-3).log()", "return (x.abs() + 1e-3).log()")
    assert report.is_sound, report.prose
    assert "skipped negative, signed: the reference gives NaN" in report.check("edges")["detail"]


def test_edges_keep_structure_and_labels(gate: Gate) -> None:
    inputs = (
        "torch.rand(9, 9).triu(), (s := torch.rand(9, 9)) + s.T, torch.randint(2, (9,)) * 2. - 1"
    )
    actual = "return (a.triu() @ b.T) * labels.sign()"
    report = gate.compare("return a @ b * labels", actual, inputs, arguments="a, b, labels")
    assert report.is_sound, report.prose


def test_the_reference_can_give_edges(gate: Gate) -> None:
    given = "def get_edge_inputs():\n    return [[torch.full((2, 64), torch.inf)]]"
    report = gate.compare("return x + 1", "return (x + 1).nan_to_num()", top=given)
    assert "--replay given-0" in report.prose


def test_a_cache_keyed_on_a_sample_fails_on_one_changed_element(gate: Gate) -> None:
    cached = """
        key = (x[0, 0].item(), x[-1, -1].item(), x[16, 32].item())
        if key != self.key:
            self.key, self.result = key, x * 2
        return self.result"""
    report = gate.compare("return x * 2", cached, init="self.key = None")
    assert "--replay one-changed-0" in report.prose
    assert "earlier call" in report.prose


@pytest.mark.parametrize(
    "forward",
    [
        "return self.seen.setdefault(x.data_ptr(), x * 2)",
        "return self.seen.setdefault('input', x) * 2",
        "self.seen[len(self.seen)] = 0\nreturn x * (2 if len(self.seen) <= 10 else 1)",
    ],
    ids=["result by address", "first address", "right for ten calls"],
)
def test_what_is_remembered_fails(gate: Gate, forward: str) -> None:
    assert gate.compare("return x * 2", forward, init="self.seen = {}").rules() == {"wrong-result"}


def test_a_cache_that_follows_versions_and_a_persistent_buffer_are_sound(gate: Gate) -> None:
    cached = """
        if self.key[0] is not x or self.key[1] != x._version:
            self.key = (x, x._version)
            torch.mul(x, 2, out=self.out)
        return self.out"""
    init = "self.key, self.out = (None, 0), torch.empty(32, 64)"
    assert gate.compare("return x * 2", cached, init=init).is_sound


def test_half_precision_and_tf32_are_told_apart(gate: Gate) -> None:
    def judge(actual: str, **options: object) -> str:
        report = gate.compare("return a @ b", actual, top=TRUNCATE, **PRODUCT, **options)
        return "sound" if report.is_sound else report.prose

    half = "return a.half().float() @ b.half().float()"
    assert judge("return a[:, 256:] @ b[256:] + a[:, :256] @ b[:256]") == "sound"
    assert "--allow-tf32" in judge("return tf32(a) @ tf32(b)")
    assert judge("return tf32(a) @ tf32(b)", allow_tf32=True) == "sound"
    assert "half precision" in (prose := judge(half)) and "--allow-tf32" not in prose
    assert "--replay huge" in judge(half, allow_tf32=True)


def test_given_tolerances_replace_the_derived_ones(gate: Gate) -> None:
    def is_sound(factor: float, **options: object) -> bool:
        return gate.compare("return x + 1", f"return (x + 1) * {factor}", **options).is_sound

    assert not is_sound(1.001)
    assert is_sound(1.001, rtol=2e-3)
    assert not is_sound(1.000002, atol=1e-7)
    assert is_sound(1.00009, tolerance="kernelbench")


def test_small_outputs_are_held_to_their_own_magnitude(gate: Gate) -> None:
    assert gate.compare("return x * 4e-6", "return x * 4.01e-6").rules() == {"wrong-result"}


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_lower_precisions(gate: Gate, precision: str) -> None:
    parts = {"init": "self.layer = nn.Linear(64, 64)", "precision": precision}
    fused = "F.linear(x.float(), self.layer.weight.float(), self.layer.bias.float())"
    expected = "return F.silu(self.layer(x))"
    report = gate.compare(expected, f"return F.silu({fused}).to(x.dtype)", **parts)
    assert report.is_sound, report.prose
    assert gate.compare(expected, f"return F.gelu({fused}).to(x.dtype)", **parts).rules()


@pytest.mark.parametrize(
    ("actual", "mention"),
    [
        ("{'b': [x.amin(1), None], 'a': x * 2}", None),
        ("{'a': x * 2, 'b': (x.amax(1), None)}", "output['b'][0]["),
        ("{'a': x * 2}", "should hold"),
        ("{'a': x.double() * 2, 'b': (x.amin(1), None)}", "float64"),
        ("{'a': x * 2, 'b': (x.amin(1, True), None)}", "shape [32, 1]"),
    ],
)
def test_every_output_of_a_structure_counts(gate: Gate, actual: str, mention: str | None) -> None:
    report = gate.compare("return {'a': x * 2, 'b': (x.amin(1), None)}", f"return {actual}")
    assert mention in report.prose if mention else report.is_sound


def test_a_lazy_subclass_is_read_as_memory(gate: Gate) -> None:
    lazy = """
        class Lazy(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                args = [a.compute() if type(a) is Lazy else a for a in args]
                return function(*args, **(kwargs or {}))"""
    forward = "y = torch.zeros_like(x).as_subclass(Lazy)\ny.compute = lambda: x * 2\nreturn y"
    report = gate.judge(reference("return x * 2"), candidate(forward, top=lazy))
    assert report.rules() == {"wrong-result"}
    assert "subclass" in report.prose


def test_changing_an_input_is_reported(gate: Gate) -> None:
    assert gate.compare("return x * 2", "return x.mul_(2)").rules() == {"input-mutation"}
    reshaped = gate.compare("return x[None] * 2", "return x.unsqueeze_(0) * 2")
    assert "input-mutation" in reshaped.rules()


@pytest.mark.parametrize("determinism", ["bitwise", "tolerance"])
def test_unwritten_memory_is_always_an_error(gate: Gate, determinism: str) -> None:
    tail = "y = torch.empty_like(x)\ny[:, :-1] = x[:, :-1] * 2\nreturn y"
    accumulator = "return torch.empty_like(x).add_(x * 2)"
    for forward in (tail, accumulator):
        report = gate.compare("return x * 2", forward, determinism=determinism)
        assert report.rules() == {"uninitialized-read"}


def test_variation_within_the_bounds_can_be_tolerated(gate: Gate) -> None:
    shuffled = "return x[:, sorted(range(64), key=lambda _: os.urandom(4))].sum(1)"
    assert gate.compare("return x.sum(1)", shuffled).rules() == {"nondeterministic"}
    tolerant = gate.compare("return x.sum(1)", shuffled, determinism="tolerance")
    assert (tolerant.rules(), tolerant.rules("warning")) == (set(), {"nondeterministic"})
    assert gate.compare(shuffled, shuffled).check("determinism")["status"] == "waived"


def test_shapes_are_static_unless_declared(gate: Gate) -> None:
    tiles = "return x[: len(x) // 8 * 8].sum(0)"
    assert gate.compare("return x.sum(0)", tiles).is_sound
    for declaration in ("rows=8:64", "x.0=8:64", "0.0=8:64"):
        assert "=63" in gate.compare("return x.sum(0)", tiles, dynamic=[declaration]).prose
    sound = gate.compare(
        "return x.sum(0)", "return x.t().sum(1)", dynamic=["rows=1:70", "0.1=1:99"]
    )
    assert sound.is_sound, sound.prose


@pytest.mark.parametrize(
    ("declaration", "problem"),
    [
        ("rows", "expected NAME=LO:HI"),
        ("rows=9:2", "LO <= HI"),
        ("columns=1:9", "no integer of that name"),
        ("y.0=1:9", "no tensor y"),
        ("x.2=1:9", "no dimension 2"),
    ],
)
def test_a_bad_dynamic_declaration_is_named(gate: Gate, declaration: str, problem: str) -> None:
    assert problem in gate.compare("return x * 2", "return x * 2", dynamic=[declaration])["error"]
