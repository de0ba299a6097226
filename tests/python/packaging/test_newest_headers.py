"""The audit of entry points, against the headers that the hook table was last read against."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from places import ROOT, TOOL

AUDIT = TOOL.parents[1] / "tests/entry_points/entry_point_tests"


@pytest.mark.skipif(not AUDIT.exists(), reason="the audit was not built")
def test_the_table_holds_against_its_own_version(tmp_path: Path) -> None:
    table = (ROOT / "shim/record/hook_table.h").read_text()
    (version,) = map(int, re.findall(r"kNewestKnownVersion = (\d+)", table))
    major, minor = version // 1000, version % 1000 // 10
    wheels = [f"nvidia-cuda-{name}=={major}.{minor}.*" for name in ("runtime", "cupti")]
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path]
    subprocess.run([*pip, *wheels], check=True)
    headers = tmp_path / f"nvidia/cu{major}/include"
    subprocess.run([AUDIT, "[headers]"], env={"GAIA_AUDIT_INCLUDES": str(headers)}, check=True)
