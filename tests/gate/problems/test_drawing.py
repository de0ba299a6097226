"""A problem's generator runs once for the cases that begin as the same inputs."""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import torch
from gaia_harness.common.device import Device
from gaia_harness.reference.inputs.drawing import Drawer, LatestDraw
from support import Gate, candidate, reference


def drawers(inputs, most_bytes: int = 1 << 20) -> tuple[list[Drawer], list[tuple[str, int]]]:
    """Those of two workloads, and a log of the generator's calls."""
    calls = []
    problem = SimpleNamespace(
        inputs=lambda workload, seed, _: calls.append((workload, seed)) or inputs(),
        held_tensors=list,
        terms=SimpleNamespace(inputs=""),
    )
    code = SimpleNamespace(
        problem=problem,
        device=Device("cpu"),
        options=SimpleNamespace(seed=0, precision="fp32"),
        running=lambda _: contextlib.nullcontext(),
    )
    latest = LatestDraw(code.device)
    latest.most_bytes = most_bytes
    return [Drawer(code, workload, latest) for workload in "ab"], calls


def test_a_repeated_draw_is_a_copy_that_no_edge_has_touched() -> None:
    (drawer, _), calls = drawers(lambda: [(torch.rand(4, 8).T, 3, "sum")])
    first = drawer.draw(7).tensors[0]
    values = first.clone()
    first.zero_()
    again = drawer.draw(7).tensors[0]
    assert torch.equal(again, values) and again.stride() == (1, 8)
    assert calls == [("a", 7)]


def test_only_the_latest_draw_of_all_workloads_is_kept() -> None:
    (first, second), calls = drawers(lambda: [torch.rand(8)])
    for drawer, seed in ((first, 0), (second, 0), (second, 1), (second, 1), (first, 0)):
        drawer.draw(seed)
    assert calls == [("a", 0), ("b", 0), ("b", 1), ("a", 0)]


def test_inputs_beyond_a_share_of_the_memory_are_not_kept() -> None:
    for most_bytes, draws in ((32, 1), (31, 2)):
        (drawer, _), calls = drawers(lambda: [torch.rand(8)], most_bytes)
        drawer.draw(0)
        drawer.draw(0)
        assert len(calls) == draws


def test_an_object_that_a_call_may_change_is_made_anew() -> None:
    (drawer, _), _ = drawers(lambda: [torch.rand(8), SimpleNamespace(length=0)])
    drawer.draw(0).skeleton[1].length += 1
    assert drawer.draw(0).skeleton[1].length == 0


def test_edges_take_no_draws_of_their_own(gate: Gate, tmp_path: Path) -> None:
    def draws(edges: str) -> int:
        log = tmp_path / edges
        top = f"""
        def noted(x):
            with open({str(log)!r}, "a") as log:
                log.write(".")
            return x
        """
        problem = reference("return x * 2", "noted(torch.rand(rows, 64))", top=top)
        assert gate.judge(problem, candidate("return x + x"), edges=edges).is_sound
        return len(log.read_text())

    assert draws("error") == draws("off")
