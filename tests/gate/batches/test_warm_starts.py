"""What spares a baseline its start: the nursery that forks it, and the files that are kept."""

import os
import py_compile
import subprocess
import sys

import pytest
from gaia_harness.common.processes import family_of
from gaia_harness.server import kept_files
from gaia_harness.server.kept_files import baseline_folder
from support import Gate, candidate, python_with_stopwatch, reference


def test_a_baseline_starts_with_its_nursery_and_without(tmp_path):
    python, log = python_with_stopwatch(tmp_path)
    problem = reference("return x * 2")
    crashing = reference("'WINDOW' in os.environ and os._exit(7)\nreturn x * 2")
    with Gate(tmp_path, python, "--jobs", "1") as gate:
        assert "exited with status 7" in str(gate.judge(crashing, candidate("return x + x")))
        log.write_text("")
        lasting = [process.pid for process in family_of(gate._process.pid)]
        os.kill(max(lasting), 9)  # The nursery is forked after the judge.
        report = gate.judge(problem, candidate("return x + x"), edges="off")
    assert report.causes == {"no-window"} and '"baseline"' in log.read_text()


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def test_the_baselines_used_last_outlast_their_command(work, monkeypatch):
    monkeypatch.setattr(kept_files, "MOST_BASELINES", 2)
    for age, digest in enumerate("aba"):
        os.utime(baseline_folder(work, digest), (age, age))
    folder = baseline_folder(work, "c")
    assert work not in folder.parents
    assert sorted(path.name for path in folder.parent.iterdir()) == ["a", "c"]


@pytest.mark.parametrize("flaw", ["open to others", "a link", "another user's"])
def test_a_folder_that_others_could_have_filled_is_not_used(work, monkeypatch, flaw):
    kept = baseline_folder(work, "a").parents[1]
    if flaw == "open to others":
        kept.chmod(0o777)
    elif flaw == "a link":
        kept.symlink_to(kept.rename(work.with_name("elsewhere")))
    else:
        monkeypatch.setattr(os, "getuid", lambda: kept.stat().st_uid + 1)
    assert work in baseline_folder(work, "a").parents


@pytest.mark.parametrize("has_bytecode", [True, False])
def test_bytecode_is_kept_only_for_a_package_that_has_none(work, has_bytecode):
    site = work.with_name("site")
    site.mkdir()
    (site / "large.py").touch()
    if has_bytecode:
        py_compile.compile(site / "large.py")
    before = set(site.rglob("*"))
    script = (
        "import pathlib, sys; from gaia_harness.server.kept_files import keep_bytecode\n"
        "keep_bytecode(pathlib.Path(sys.argv[1]), 'large', 'large.py'); import large"
    )
    path = os.pathsep.join([str(site), *sys.path])
    subprocess.run([sys.executable, "-Bc", script, work], env={"PYTHONPATH": path}, check=True)
    assert set(site.rglob("*")) == before
    assert len(list(work.parent.glob("torchinductor_*/**/large.*.pyc"))) == (not has_bytecode)
