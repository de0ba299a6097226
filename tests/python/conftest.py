from pathlib import Path

import pytest
from places import TOOL


@pytest.fixture(autouse=True)
def tool_under_test(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("GAIA_TRACE_TOOL", str(TOOL))
    monkeypatch.chdir(tmp_path)
