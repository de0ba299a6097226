"""A shim that is built against the oldest headers still serves a CUDA 13 driver and CUPTI."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import gaia_trace
import pytest
from places import INCEPTION, OVER_FAKE_DRIVER, ROOT, TOOL, needs_fake_driver

HEADER_WHEELS = [
    f"nvidia-{name}-cu12==12.4.*" for name in ("cuda-runtime", "cuda-cupti", "cuda-nvcc", "nvtx")
]
SHIM = "lib/gaia-trace/libgaia-trace-shim.so"

pytestmark = needs_fake_driver


@pytest.fixture(scope="module")
def build(tmp_path_factory: pytest.TempPathFactory) -> Path:
    headers, folder = tmp_path_factory.mktemp("cuda12"), tmp_path_factory.mktemp("build")
    options = [f"-DCUDAToolkit_ROOT={headers}/nvidia", "-DGAIA_WERROR=ON", "-DBUILD_TESTING=OFF"]
    options.append("-DCMAKE_BUILD_TYPE=None")  # nothing here is timed
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    for command in (
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", headers, *HEADER_WHEELS],
        ["cmake", "-S", ROOT, "-B", folder, *options],
        ["cmake", "--build", folder, "--target", "gaia-trace-shim", "--parallel", jobs],
    ):
        subprocess.run(command, check=True)
    # Only the shim is compiled against CUDA's headers.
    (folder / "bin").mkdir(exist_ok=True)
    shutil.copy(TOOL, folder / "bin")
    return folder


def exports_of(library: Path) -> set[str]:
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def test_no_hook_is_lost(build: Path) -> None:
    assert "cuCtxSynchronize_v2" in exports_of(build / SHIM)  # new in CUDA 13
    assert exports_of(build / SHIM) == exports_of(TOOL.parents[1] / SHIM)


def test_the_twins_are_judged(build: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GAIA_TRACE_TOOL", str(build / "bin/gaia-trace"))
    honest = gaia_trace.run([INCEPTION, "honest"], env=OVER_FAKE_DRIVER)
    activity = honest.provenance.device_activity
    assert honest.passed and activity.matched == activity.kernels > 0
    flawed = gaia_trace.run([INCEPTION, "flawed"], env=OVER_FAKE_DRIVER)
    assert [finding.rule for finding in flawed.errors] == ["early-start"]
