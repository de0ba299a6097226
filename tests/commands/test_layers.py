"""The lint that holds includes and imports to layers.txt."""

import subprocess
import sys
from pathlib import Path

import pytest

LINT = Path(__file__).resolve().parents[2] / "tools/layers.py"
TABLE = "# A comment: no row\nlib/low:\nlib/high: lib/low\npy/kit/low:\npy/kit/high: py/kit/low\n"


@pytest.fixture
def lint(tmp_path):
    def run(files):
        for name, text in {"layers.txt": TABLE, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        ended = subprocess.run(
            [sys.executable, LINT, *files], cwd=tmp_path, capture_output=True, text=True
        )
        assert ended.returncode == (1 if ended.stdout else 0), ended.stderr
        return ended.stdout

    return run


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("lib/{}/a.cpp", '#include "lib/{}/b.h"'),
        ("lib/{}/deeper/a.h", '#  include "lib/{}/b.h"'),
        ("py/kit/{}/a.py", "from ..{}.b import c"),
        ("py/kit/{}/a.py", "from .. import {}"),
        ("py/kit/{}/a.py", "def f(): import kit.{}.b"),
    ],
)
def test_a_use_may_point_down_and_not_up(lint, name, line):
    assert lint({name.format("high"): "\n" + line.format("low")}) == ""
    upwards = lint({name.format("low"): "\n" + line.format("high")})
    assert upwards.startswith(name.format("low") + ":2:") and "may not use" in upwards


def test_a_new_folder_of_the_product_needs_a_row(lint):
    assert "no row" in lint({"lib/new/a.cpp": ""})
    assert lint({"tests/a.cpp": '#include "lib/high/b.h"'}) == ""


def test_a_folder_holds_twenty_modules(lint):
    files = {f"lib/low/m{i}.{suffix}": "" for i in range(20) for suffix in ("h", "cpp")}
    assert lint(files) == ""
    assert "21 modules" in lint({**files, "lib/low/more.h": ""})
