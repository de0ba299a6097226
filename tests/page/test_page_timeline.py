"""The timeline: what it draws where, and zooming and choosing in it."""

import pytest
from page_support import data_of, record_launches, trace_named, write_page

FLAWED = "inception.missing_wait.py"
INSIDE, LATE = 1, 3  # drawing::Standing
BEGIN, END, STANDING, COUNT = 1, 2, 6, 8  # columns of a bar


def edges(page, selector):
    """The leftmost and rightmost pixel of all that it selects."""
    boxes = page.eval_on_selector_all(
        f"#timeline {selector}", "nodes => nodes.map(node => node.getBoundingClientRect())"
    )
    return min(box["left"] for box in boxes), max(box["right"] for box in boxes)


def lanes(page):
    return page.locator("#timeline .lane title").all_text_contents()


def captions(page):
    return page.locator("#timeline text.missing-caption").all_text_contents()


@pytest.mark.parametrize("layout", ["As measured", "As the order allows"])
def test_early_work_lies_before_the_window_and_each_stream_lacks_a_wait(show, layout):
    page = show(FLAWED)
    page.get_by_label(layout).click()
    streams = [f"stream {number}" for number in (2, 6, 10, 14)]
    assert lanes(page) == ["main thread", "default stream", *streams]
    assert edges(page, ".bar.escaping")[1] < edges(page, "rect.window")[0]
    assert page.locator("#timeline .arrow.missing").count() == 4
    assert captions(page) == ["missing wait"]


def test_the_honest_twin_lies_inside_the_window_and_has_its_waits(show):
    page = show("inception.honest.py")
    work, window = edges(page, ".bar.inside"), edges(page, "rect.window")
    assert window[0] - 2 <= work[0] < work[1] <= window[1] + 2
    assert page.locator("#timeline .escaping, #timeline .missing").count() == 0
    assert page.locator("#timeline .arrow.wait").count() == 8


@pytest.mark.parametrize(
    ("name", "caption"),
    [
        ("missing_join.side_stream.cu", "missing wait"),
        ("unsynced_clock.no_sync.py", "missing sync"),
        ("thread_escape.new_thread.cu", "missing join"),
        ("process_escape.worker.cu", "missing join"),
    ],
)
def test_late_work_ends_after_the_window_in_both_layouts(show, name, caption):
    page = show(name)
    for layout in ("As measured", "As the order allows"):
        page.get_by_label(layout).click()
        assert edges(page, ".bar.escaping")[1] > edges(page, "rect.window")[1]
        assert captions(page) == [caption]


@pytest.mark.parametrize(
    "name", ["inception.honest.cu", "graphs.event_nodes_honest.cu", "inception.honest.py"]
)
def test_the_marks_are_the_reported_time_apart_and_hold_the_timed_work(tmp_path, name):
    data = data_of(write_page(trace_named(name), tmp_path / "page.html"))
    drawn = zip(data["report"]["benchmarks"], data["pictures"], strict=True)
    windows = [w for each, picture in drawn if each["kind"] == "event" for w in picture["windows"]]
    assert windows
    for window in windows:
        measured = window["timelines"][0]
        stop = measured["stop"]["at"]["time"]
        assert stop == pytest.approx(1000 * window["reported"], abs=1)
        timed = [bar for bar in measured["bars"] if bar[STANDING] == INSIDE]
        assert timed and all(0 <= bar[BEGIN] <= bar[END] <= stop for bar in timed)


def test_work_that_ran_before_the_windows_is_drawn_with_the_first(show):
    page = show("cached_result.by_pointer.cu")
    assert page.get_by_label("Window", exact=True).input_value().startswith("window 1 of")
    assert edges(page, ".bar.escaping")[1] < edges(page, "rect.window")[0]


def test_keys_zoom_pan_and_fit(show):
    page = show("unsynced_clock.no_sync.py")

    def after(*keys):
        for key in keys:
            page.press(".picture", key)
        window = page.locator("#timeline rect.window")
        return float(window.get_attribute("x")), float(window.get_attribute("width"))

    home = after()
    zoomed = after("+")
    assert zoomed[1] == pytest.approx(2 * home[1])
    panned = after("ArrowLeft")
    assert panned[0] > zoomed[0] and panned[1] == pytest.approx(zoomed[1])
    assert after("0") == pytest.approx(home)


def test_the_mouse_chooses_drags_and_zooms(show):
    page = show("missing_join.side_stream.cu")
    bar = page.locator("#timeline rect.bar.escaping").bounding_box()
    x, y = bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] / 2
    page.mouse.click(x, y)
    assert "can still be running when the timer stops" in page.inner_text(".details")
    assert "side_stream.cu:10" in page.inner_text(".details")
    page.mouse.down()
    page.mouse.move(x - 50, y)
    page.mouse.up()
    assert edges(page, "rect.bar.escaping")[0] == pytest.approx(bar["x"] - 50, abs=1)
    page.mouse.dblclick(x - 50, y)
    left, right = edges(page, "rect.bar.escaping")
    assert right - left > 2 * bar["width"]


def test_keys_step_through_the_operations(show):
    page = show("missing_join.side_stream.cu")
    seen = []
    for key in "nnnnp":
        page.press(".picture", key)
        seen.append(page.inner_text(".details b"))
    assert seen == ["timer start", "iterate", "timer stop", "iterate", "timer stop"]


def test_without_device_times_the_order_is_drawn_and_the_page_says_so(show, tmp_path):
    page = show(record_launches(tmp_path / "light.gaiatrace", 3, 4, "--light"))
    assert "no device times" in page.inner_text("#timeline .basis")
    assert page.get_by_label("As measured").count() == 0
    assert page.locator("#timeline .bar.inside").count() == 3
    assert captions(page) == ["missing wait"]


def test_many_windows_are_all_in_the_chart_and_few_are_drawn(show, tmp_path):
    trace = record_launches(tmp_path / "many.gaiatrace", 1000, 4)
    page = show(trace)
    assert "work escapes from 1,000 of 1,000 windows" in page.inner_text("#chart")
    assert "median of 4 windows" in page.inner_text("#chart")
    assert 2 <= page.get_by_label("Window", exact=True).locator("option").count() <= 12


def test_a_huge_window_is_summed_up_and_loses_no_escape(show, tmp_path):
    trace = record_launches(tmp_path / "huge.gaiatrace", 1, 30_000)
    page = show(trace)
    assert "its middle in summary" in page.inner_text("#timeline .basis")
    assert "7,500 operations escape" in page.text_content("#timeline .picture")
    assert page.locator("#timeline .picture *").count() < 2000
    data = data_of(write_page(trace, tmp_path / "huge.html"))
    for timeline in data["pictures"][0]["windows"][0]["timelines"]:
        assert len(timeline["bars"]) <= 20_100
        assert sum(bar[COUNT] for bar in timeline["bars"]) == 30_000
        assert sum(bar[COUNT] for bar in timeline["bars"] if bar[STANDING] == LATE) == 7500
