"""Runs the built tool on the traces that were recorded on a GPU."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("GAIA_TRACE_TOOL", ROOT / "build/bin/gaia-trace")).resolve()
FAKE_DRIVER = TOOL.parents[1] / "tests/fake_driver/lib"


@pytest.fixture
def gaia(tmp_path):
    def run(*arguments, folder="", **variables):
        return subprocess.run(
            [TOOL, *map(str, arguments)],
            cwd=tmp_path / folder,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


@pytest.fixture
def recorded():
    return lambda name: ROOT / "tests/traces" / f"{name}.gaiatrace"


@pytest.fixture
def fake_driver():
    """The variables under which a program finds the fake driver and CUPTI."""
    if not FAKE_DRIVER.is_dir():
        pytest.skip("this build has no shim")
    return {"LD_LIBRARY_PATH": str(FAKE_DRIVER)}


@pytest.fixture
def test_program():
    return lambda name: TOOL.parents[1] / "tests/programs/bin" / name
