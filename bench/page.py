"""Measures how long the page of a million launches takes to open. It needs no GPU.

usage: page.py [BUILD_FOLDER]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

HERE = Path(__file__).resolve().parent
SHAPES = [(100_000, 10), (100, 10_000), (1, 1_000_000)]  # windows, and the launches in each
OPENINGS = 5
REJECTED = 1
# The second frame begins only once the first is painted.
AFTER_PAINT = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def run_tool(build: Path, *arguments: object) -> float:
    """Gives the seconds that it took."""
    command = [str(part) for part in (build / "bin/gaia-trace", *arguments)]
    environment = {**os.environ, "LD_LIBRARY_PATH": str(build / "tests/fake_driver/lib")}
    began = time.perf_counter()
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode != REJECTED:
        sys.exit(f"gaia-trace did not reject the run:\n{result.stderr}")
    return time.perf_counter() - began


def seconds_to_open(browser: Browser, file: Path) -> tuple[float, float]:
    """From the navigation to the painted timeline, in a new tab with nothing cached.

    Gives the time that passed, and the CPU time of the tab's process since its start, which
    depends less on the machine's load.
    """
    page = browser.new_page(viewport={"width": 1280, "height": 1400})
    began = time.perf_counter()
    page.goto(file.as_uri())
    page.evaluate(AFTER_PAINT)
    seconds = time.perf_counter() - began
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    metrics = session.send("Performance.getMetrics")["metrics"]
    cpu_seconds = next(each["value"] for each in metrics if each["name"] == "ProcessTime")
    if page.locator("#timeline .bar.escaping").count() == 0:
        sys.exit("the page shows no escaping work")
    page.close()
    return seconds, cpu_seconds


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        trace, file = Path(folder, "run.gaiatrace"), Path(folder, "run.html")
        print(f"Chromium {browser.version}, {os.cpu_count()} cores")
        for windows, launches in SHAPES:
            program = (sys.executable, HERE / "page_launches.py", windows, launches)
            run_tool(build, "-o", trace, "--", *program)
            writing = run_tool(build, "analyze", trace, "--html", file)
            openings = [seconds_to_open(browser, file) for _ in range(OPENINGS)]
            times, cpu_times = zip(*openings, strict=True)
            print(
                f"{windows} x {launches} launches: {file.stat().st_size / 1e6:.2f} MB, opens in "
                f"{statistics.median(times):.2f} s (slowest {max(times):.2f} s, CPU "
                f"{statistics.median(cpu_times):.2f} s); analyze --html takes {writing:.1f} s; "
                f"load {os.getloadavg()[0]:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else HERE.parent / "build")
