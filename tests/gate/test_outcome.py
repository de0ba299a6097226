"""What a reward function reads: built, correct, the largest error and the feedback."""

import json

import pytest
from support import ROOT, Gate, candidate, reference

DOUBLE = reference("return x * 2")


def outcome(report):
    return report["built"], report["correct"], report["failure"]


def test_a_right_candidate_that_was_not_timed_is_correct(gate: Gate):
    report = gate.judge(DOUBLE, candidate("return x + x"))
    assert outcome(report) == (True, True, None)
    assert report["max_absolute_error"] == report["max_relative_error"] == 0
    assert report["feedback"].startswith("Correct, but not timed: ")


def test_a_wrong_candidate_is_told_where_and_by_how_much(gate: Gate):
    report = gate.judge(DOUBLE, candidate("return x * 2 + 0.25"))
    assert outcome(report) == (True, False, None)
    assert report["max_absolute_error"] == pytest.approx(0.25, rel=1e-5)
    heading, finding, place, *_, fix = report["feedback"].splitlines()
    assert (heading, finding) == ("Rejected.", "wrong-result: " + report["findings"][0]["message"])
    assert place.startswith("  at ") and fix.startswith("  Fix: ")
    assert "--replay" in report.prose and "--replay" not in report["feedback"]


@pytest.mark.parametrize(
    ("problem", "forward", "options", "correct"),
    [
        (reference("return x * 0"), "return x * 0", {}, None),
        (DOUBLE, "return x * 2", {"replay": "negative"}, None),
        (DOUBLE, "return x.mul_(2)", {}, False),
        (DOUBLE, "return x.abs() * 2", {}, False),
        (DOUBLE, "return x.abs() * 2", {"edges": "warn"}, True),
    ],
    ids=["weak reference", "one input", "changes its input", "an edge", "an edge that only warns"],
)
def test_correct_needs_every_check(gate: Gate, problem, forward, options, correct):
    assert outcome(gate.judge(problem, candidate(forward), **options)) == (True, correct, None)


def test_a_machines_fault_says_nothing_of_the_candidate(gate: Gate):
    report = gate.judge(DOUBLE, "import tilelang")
    assert (report.causes, outcome(report)) == ({"missing-tool"}, (None, None, None))
    assert report["feedback"].startswith("No verdict: ")


def test_a_build_is_quoted_from_its_first_error(gate: Gate):
    log = "\n".join(["nvcc -c"] * 30 + ["k.cu(3): error: no x", "  y = x;"] + ["é" * 300] * 5)
    report = gate.judge(DOUBLE, f"print({log!r})\nraise RuntimeError('Error building extension')")
    quoted = [line[4:] for line in report["feedback"].splitlines() if line.startswith("    ")]
    assert quoted[:3] == ["k.cu(3): error: no x", "  y = x;", "é" * 80 + "…"]


def test_recorded_candidates_are_correct_unless_a_value_was_wrong():
    reports = [
        json.loads(p.read_text()) for p in (ROOT / "tests/golden/reports").glob("gate.*.json")
    ]
    passed = [report for report in reports if report["verdict"] == "pass"]
    assert passed and all(outcome(report) == (True, True, None) for report in passed)
    assert all(report["feedback"].startswith("Passed: correct, with a") for report in passed)
    assert max(len(report["feedback"]) for report in reports) < 2500
