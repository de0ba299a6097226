"""Where the tool, its test doubles and the recorded traces are."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("GAIA_TRACE_TOOL", ROOT / "build/bin/gaia-trace")).absolute()
FAKE_LIBRARIES = TOOL.parents[1] / "tests/fake_driver/lib"
INCEPTION = TOOL.parents[1] / "tests/programs/bin/inception"

TRACES = ROOT / "tests/traces"
HONEST = TRACES / "inception.honest.cu.gaiatrace"
MISSING_WAIT = TRACES / "inception.missing_wait.cu.gaiatrace"

OVER_FAKE_DRIVER = {
    **os.environ,
    "LD_LIBRARY_PATH": str(FAKE_LIBRARIES),
    "GAIA_TRACE_CUPTI": str(FAKE_LIBRARIES / "libcupti.so.13"),
}

needs_fake_driver = pytest.mark.skipif(
    not INCEPTION.exists(), reason="the fake driver and its programs were not built"
)
