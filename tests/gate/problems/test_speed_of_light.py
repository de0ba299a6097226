"""The bytes and products that a reference needs, and the time that a card takes for them."""

import contextlib
import sys
from types import SimpleNamespace

import pytest
import torch
from gaia_harness.numerics.peak_rates import Card
from gaia_harness.reference.cases import Case
from gaia_harness.reference.speed_of_light import Work, _counter_of, measure_work
from torch.utils.flop_counter import flop_registry

H100 = Card(9, 0, 132, 1_980_000, 2_619_000, 5120)
A100 = Card(8, 0, 108, 1_410_000, 1_215_000, 5120)
MATRIX = 64 * 64 * 4


def work_of(function, *inputs: torch.Tensor, buffers=(), model=None) -> Work:
    @contextlib.contextmanager
    def forward(case, mode, in_place):
        with torch.no_grad(), mode:
            result = function(*case.tensors)
        yield result, case.tensors

    reference = SimpleNamespace(model=model, forward=forward, written_inputs=buffers)
    return measure_work(reference, Case("", "", 0, list(inputs), [], buffers=list(buffers)))


@pytest.mark.parametrize(
    ("function", "moved"),
    [
        (lambda a, b: (a * b + a).exp(), 3 * MATRIX),
        (lambda a, b: a.sum(), MATRIX + 4),
        (lambda a, b: a[:16] + b[0], MATRIX // 2 + 256),
        (lambda a, b: a[torch.tensor([1, 5])], 4 * 256),
        (lambda a, b: a.T, 0),
        (lambda a, b: a[0].expand(64, 64) + torch.zeros_like(b), MATRIX + 256),
    ],
    ids=["fused", "unread", "slices", "gathered", "a view", "repeated"],
)
def test_only_what_must_move_is_counted(function, moved: int) -> None:
    assert work_of(function, torch.ones(64, 64), torch.ones(64, 64)) == Work(moved, {})


def test_a_buffer_counts_once_and_weights_count() -> None:
    x, layer = torch.ones(64, 64), torch.nn.Linear(64, 64, bias=False)
    work = work_of(lambda x, out: out.copy_(layer(x)), x, x.clone(), buffers=[1], model=layer)
    assert work == Work(3 * MATRIX, {32: 2 * 64**3})


def test_only_products_need_pytorchs_counters(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "torch.utils.flop_counter", None)
    assert work_of(lambda x: x.softmax(1), torch.ones(64, 64)) == Work(2 * MATRIX, {})
    for packet in flop_registry:
        with pytest.raises(ImportError):
            _counter_of(SimpleNamespace(overloadpacket=packet))


def test_products_count_in_the_inputs_type() -> None:
    half = torch.ones(64, 64, dtype=torch.bfloat16)
    assert work_of(lambda a: a.float() @ a.float(), half).operations == {16: 2 * 64**3}


@pytest.mark.parametrize(
    ("card", "bits", "tf32", "terabytes", "teraflops"),
    [
        (A100, 16, False, 1.555, 312),
        (A100, 32, True, 1.555, 156),
        (A100, 32, False, 1.555, 19.5),
        (H100, 32, False, 3.35, 67),
    ],
)
def test_the_rates_are_those_that_are_published(
    card: Card, bits: int, tf32: bool, terabytes: float, teraflops: float
) -> None:
    light = Work(10**12, {bits: 1e12}).speed_of_light(card, tf32)
    assert 1e6 / light.memory_us == pytest.approx(terabytes, rel=0.005)
    assert 1e6 / light.arithmetic_us == pytest.approx(teraflops, rel=0.005)


def test_an_unknown_card_is_held_to_its_memory_alone() -> None:
    light = Work(10**9, {16: 1e15}).speed_of_light(Card(99, 0, 1, 1, 10**6, 4000), False)
    assert (light.memory_us, light.arithmetic_us) == (1000, 0)
