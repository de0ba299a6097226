"""Text from a trace stays text, and the page can load and run nothing else."""

import pytest
from page_support import run_tool, trace_named, with_texts_changed, write_page

MARKUP = "</script><!--<script><img src=x onerror=broken()>{{script}}&amp;"
UNPRINTABLE = "\u2028\u202e\x1b\0".encode() + b"\xff\xc0\xaf"
ESCAPED = r"\xe2\x80\xa8\xe2\x80\xae\x1b\x00\xff\xc0\xaf"


@pytest.fixture
def odd_trace(tmp_path):
    """Its kernel's name, its NVTX labels and its source file's path end in the above."""

    def change(text):
        is_chosen = b"iterate" in text or text.startswith(b"step ") or text.endswith(b"steps.cu")
        return text + MARKUP.encode() + UNPRINTABLE if is_chosen else text

    return with_texts_changed(trace_named("nvtx.steps.cu"), tmp_path / "odd.gaiatrace", change)


def test_names_labels_and_paths_reach_the_page_as_text(show, odd_trace):
    page = show(odd_trace)
    assert page.get_attribute("#kernels td code", "title").endswith(MARKUP + ESCAPED)
    page.locator(".finding .site summary").first.click()
    assert "steps.cu" + MARKUP + ESCAPED in page.inner_text(".finding .stack")
    page.press(".picture", "n")
    assert page.inner_text(".details b").startswith("step ")
    assert page.inner_text(".details b").endswith(MARKUP + ESCAPED)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def test_neither_the_file_nor_the_terminal_gets_the_raw_bytes(odd_trace, tmp_path):
    file = write_page(odd_trace, tmp_path / "odd.html").read_text(encoding="utf-8")
    terminal = run_tool("analyze", odd_trace).stdout
    assert ESCAPED in terminal
    for character in "\u2028\u202e\x1b\0":
        assert character not in file + terminal
    assert "<!--" not in file and file.count("</script>") == 2


def test_the_policy_refuses_markup_scripts_and_images(show):
    page = show("nvtx.steps.cu")
    refused = page.evaluate(
        """() => new Promise((done) => {
          const directives = [];
          addEventListener("securitypolicyviolation", (event) => {
            if (directives.push(event.effectiveDirective) === 3) done(directives.sort());
          });
          setTimeout(() => done(directives), 5000);
          try { document.body.innerHTML = "<b>markup</b>"; } catch {}
          const script = document.createElement("script");
          script.append("document.title = 'ran'");
          document.body.append(script);
          new Image().src = "data:image/gif;base64,R0lGODlhAQABAAAAACw=";
        })"""
    )
    assert refused.count("require-trusted-types-for") == 2 and "img-src" in refused
    assert page.title() == "reject · gaia-trace"
    show.problems.clear()


def test_what_is_set_aside_is_listed_as_text(show, tmp_path):
    def change(text):
        return text + MARKUP.encode() if text.endswith(b"launch_and_total.cu") else text

    trace = trace_named("harnesses.launch_and_total.cu")
    page = show(with_texts_changed(trace, tmp_path / "odd.gaiatrace", change))
    assert page.inner_text("#set-aside .tag") == "printed-beside-sound"
    page.locator("#set-aside .site summary").first.click()
    assert "launch_and_total.cu" + MARKUP in page.inner_text("#set-aside .stack")
    assert page.locator("img").count() == 0
    assert show("nvtx.steps.cu").locator("#set-aside").count() == 0
