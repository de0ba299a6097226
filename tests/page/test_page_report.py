"""What the page says, and how it looks and is worked."""

import json
from pathlib import Path

import pytest
from page_support import run_tool, trace_named, write_page

FLAWED = "inception.missing_wait.py"
GATE = "gate.inception.missing_wait.py"


def terminal_text(name):
    return run_tool("analyze", trace_named(name)).stdout


def test_the_verdict_and_the_findings_come_first(show):
    page = show(FLAWED)
    assert page.inner_text("h1").split("\n")[0] == "REJECT"
    figures = page.locator("#figures b").all_inner_texts()
    assert "reported {}, the work takes {} ({})".format(*figures) in terminal_text(FLAWED)
    tops = [
        page.locator(part).bounding_box()["y"]
        for part in ("#verdict", "#findings", "#timeline", "#chart")
    ]
    assert tops == sorted(tops)


@pytest.mark.parametrize(
    "name", [FLAWED, "inception.honest.cu", "children.dropped_preload.cu", "verify.shared_race.cu"]
)
def test_it_says_what_the_json_report_says(show, name):
    report = json.loads(run_tool("analyze", trace_named(name), "--json", "-").stdout)
    text = show(name).text_content("main")
    assert report["verdict"].upper() in text
    for cause in report["causes"]:
        assert cause["message"] in text
    for finding in report["findings"]:
        for key in ("rule", "message", "explanation", "fix"):
            assert finding[key] in text


def test_a_source_line_opens_into_its_stack(show):
    page = show(FLAWED)
    page.locator(".finding .site summary").first.press("Enter")
    page.wait_for_selector(".finding .stack")
    places = page.locator(".finding .stack .place").all_inner_texts()
    report = json.loads(run_tool("analyze", trace_named(FLAWED), "--json", "-").stdout)
    stack = report["findings"][0]["stack"]
    assert places == [f"{Path(frame['file']).name}:{frame['line']}" for frame in stack]


def test_a_suppressed_finding_is_set_aside(show, tmp_path):
    (tmp_path / "excuses").write_text("early-start:*\n")
    page = show(FLAWED, "--suppressions", tmp_path / "excuses")
    assert page.locator(".finding").count() == 0
    assert "1 finding suppressed" in page.inner_text("#findings")


def test_the_chart_has_both_times_of_every_window_and_opens_one(show):
    page = show(FLAWED)
    assert page.locator("#chart .series.reported circle").count() == 10
    assert page.locator("#chart .series.device circle").count() == 10
    page.locator("#chart .column", has_text="Show window 10").click()
    assert page.get_by_label("Window", exact=True).input_value().startswith("window 10 of 10")


def test_verify_shows_the_fenced_time_and_whether_the_output_repeats(show):
    page = show("verify.four_streams.cu")
    fenced = page.inner_text("#chart li:has(.fenced)").replace(":", "")
    assert fenced in terminal_text("verify.four_streams.cu")
    assert "the output repeats" in page.inner_text("#run")


def test_gate_shows_both_gates(show):
    page = show(GATE)
    one, two = page.locator("#gates .gate").all_inner_texts()
    assert "Gate one" in one and "determinism" in one and "fail" not in one
    assert "Gate two" in two and "fail\norder" in two
    page.click("#benchmarks >> text=baseline, backlog")
    assert page.locator("#timeline .bar.inside").count() > 0
    assert page.locator("#timeline .bar.escaping").count() == 0


def test_compare_shows_the_comparison_and_the_candidate(show, tmp_path):
    file = tmp_path / "compare.html"
    traces = trace_named("inception.honest.cu"), trace_named("inception.missing_wait.cu")
    terminal = run_tool("compare", *traces, "--html", file).stdout
    page = show(file)
    comparison = page.text_content("#comparison pre")
    assert comparison and comparison in terminal
    assert page.locator("#timeline .bar.escaping").count() > 0


def test_the_theme_follows_the_system_until_it_is_chosen(show):
    def is_dark(page):
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/g)")
        return max(map(int, colour)) < 64

    assert not is_dark(show(FLAWED))
    page = show(FLAWED, scheme="dark")
    assert is_dark(page)
    page.press("#theme", "Enter")
    assert not is_dark(page)


@pytest.mark.parametrize("name", [FLAWED, GATE])
def test_it_fits_a_narrow_screen(show, name):
    page = show(name, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#timeline .picture > svg").bounding_box()["width"] < 360


def test_the_same_trace_gives_the_same_bytes(tmp_path):
    copy = tmp_path / "elsewhere.gaiatrace"
    copy.write_bytes(trace_named(FLAWED).read_bytes())
    first = write_page(trace_named(FLAWED), tmp_path / "first.html")
    assert first.read_bytes() == write_page(copy, tmp_path / "second.html").read_bytes()
