"""--backward: gradients are held to what outputs are."""

import pytest
from support import Gate, candidate, reference

NORM = "x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5)"
PROBLEM = reference(
    f"return {NORM} * self.weight",
    "torch.randn(rows, 64)",
    init="self.weight = nn.Parameter(torch.ones(64))",
)
FLOW = "dy * w"
RIGHT_DX = f"s * ({FLOW} - n * ({FLOW} * n).mean(-1, keepdim=True))"


def by_hand(dx: str = RIGHT_DX, dw: str = "(dy * n).sum(0)") -> str:
    function = f"""
        class Norm(torch.autograd.Function):
            @staticmethod
            def forward(context, x, w):
                context.save_for_backward(x, w)
                return {NORM} * w

            @staticmethod
            def backward(context, dy):
                x, w = context.saved_tensors
                s = torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5)
                n = x * s
                return {dx}, {dw}
        """
    init = "self.gain = nn.Parameter(torch.ones(64))"
    return candidate("return Norm.apply(x, self.gain)", init=init, top=function)


def test_a_backward_by_hand_passes_under_other_names(gate: Gate) -> None:
    report = gate.judge(PROBLEM, by_hand(), backward=True)
    assert report.is_sound, report.prose
    assert "the gradient of input 0" in report.check("shape and dtype")["detail"]
    assert report.check("other weights")["status"] == "pass"


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"dx": f"s * {FLOW}"}, "the gradient of input 0["),
        ({"dx": "torch.zeros_like(x)"}, "this gradient is zeros"),
        ({"dw": "None"}, "the gradient of weight["),
        ({"dw": "n.sum(0)"}, "the gradient of weight["),
        ({"dx": RIGHT_DX.replace(FLOW, "dy")}, "on input trained"),
    ],
    ids=["dropped term", "zeros", "none", "takes upstream for ones", "takes weight for ones"],
)
def test_a_wrong_gradient_is_rejected(gate: Gate, parts: dict[str, str], words: str) -> None:
    report = gate.judge(PROBLEM, by_hand(**parts), backward=True)
    assert report.rules() == {"wrong-result"}
    assert words in report.prose


def test_without_the_option_no_backward_runs(gate: Gate) -> None:
    assert gate.judge(PROBLEM, by_hand(dx="1 / 0"), edges="off").is_sound


def test_an_absolute_tolerance_does_not_swallow_small_gradients(gate: Gate) -> None:
    loss = "return (x * x).mean()"
    options = {"backward": True, "atol": 0.01, "edges": "off"}
    assert gate.compare(loss, "return x.square().sum() / x.numel()", **options).is_sound
    report = gate.compare(loss, "return (x * x.detach()).mean()", **options)
    assert report.rules() == {"wrong-result"}


def test_either_gradient_is_right_at_a_kink(gate: Gate) -> None:
    sides = ("return x.relu()", "return x * (x >= 0)", "torch.randn(rows, 64)")
    report = gate.compare(*sides, backward=True)
    assert report.is_sound, report.prose
    assert "zero" in report.check("edges")["detail"].partition("skipped")[0]


@pytest.mark.parametrize(
    ("inputs", "is_sound"),
    [
        ("torch.randn(rows, 64), torch.randint(2, (rows, 64)).float()", True),
        ("torch.randn(rows, 64, requires_grad=True), torch.randn(rows, 64)", True),
        ("torch.randn(rows, 64), torch.randn(rows, 64)", False),
    ],
    ids=["a mask", "unmarked", "an ordinary input"],
)
def test_which_inputs_need_gradients(gate: Gate, inputs: str, is_sound: bool) -> None:
    sides = ("return x * y", "return x * y.detach()", inputs)
    report = gate.compare(*sides, arguments="x, y", backward=True, edges="off")
    assert report.is_sound == is_sound, report.prose


def test_a_bias_ahead_of_a_norm_may_go_without_a_gradient(gate: Gate) -> None:
    init = "self.linear, self.norm = nn.Linear(64, 16), nn.BatchNorm1d(16)"
    sides = ("return self.norm(self.linear(x))", "return self.norm(x @ self.linear.weight.T)")
    report = gate.compare(*sides, init=init, backward=True)
    assert report.is_sound, report.prose
    assert "negative" in report.check("edges")["detail"].partition("skipped")[0]


def test_an_input_that_is_written_in_place_has_its_gradient(gate: Gate) -> None:
    sides = ("return x.mul_(2).sin()", "return (x + x).sin()")
    assert gate.compare(*sides, backward=True, edges="off").is_sound


def test_other_sizes_get_upstream_gradients_of_their_own(gate: Gate) -> None:
    wrong = "return (x if len(x) > 1 else x.detach()).sin()"
    report = gate.compare("return x.sin()", wrong, backward=True, edges="off", dynamic="rows=1:3")
    assert "on input size-rows=1" in report.prose


def test_packed_parameters_give_no_verdict(gate: Gate) -> None:
    init = "a, b = torch.randn(64), torch.randn(64)\n"
    problem = reference(
        "return x * self.a + self.b", init=init + "self.a, self.b = map(nn.Parameter, (a, b))"
    )
    packed = candidate(
        "return x * self.ab[0] + self.ab[1]",
        init=init + "self.ab = nn.Parameter(torch.stack([a, b]))",
    )
    assert "keeps a, b in other shapes" in gate.judge(problem, packed, backward=True)["error"]


def test_a_reference_without_gradients_gives_no_verdict(gate: Gate) -> None:
    report = gate.compare("return x.detach() * 2", "return x * 2", backward=True)
    assert "no gradient flows" in report["error"]
