"""Runs pytest with the plugin, on test files that time work over the fake driver."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("GAIA_TRACE_TOOL", ROOT / "build/bin/gaia-trace")).resolve()
FAKE_DRIVER = TOOL.parents[1] / "tests/fake_driver/lib"


@dataclass
class Session:
    folder: Path
    status: int
    output: str
    results: dict[str, str]  # by test: "passed", or the kind of its element and the message


@pytest.fixture(scope="session")
def run_pytest(tmp_path_factory):
    if not FAKE_DRIVER.is_dir():
        pytest.skip("this build has no shim")
    temporary = tmp_path_factory.mktemp("compiled")

    def run(source, *words, plugins=(), **variables):
        folder = tmp_path_factory.mktemp("project")
        (folder / "test_it.py").write_text(dedent(source))
        paths = [ROOT / "python", ROOT / "tests/programs/python", os.environ.get("PYTHONPATH", "")]
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, paths))),
            "LD_LIBRARY_PATH": str(FAKE_DRIVER),
            "GAIA_TRACE_TOOL": str(TOOL),
            "TMPDIR": str(temporary),
            **variables,
        }
        loaded = [word for name in ("pytest_gaia_trace", *plugins) for word in ("-p", name)]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *loaded, "--junitxml=junit.xml", *words],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert not list(temporary.glob("gaia-trace*")), "temporary files were left"
        results = {}
        junit = folder / "junit.xml"
        for case in ElementTree.parse(junit).iter("testcase") if junit.exists() else []:
            ends = [f"{end.tag}: {end.get('message')}" for end in case if end.tag != "properties"]
            results[case.get("name")] = "\n".join(ends) or "passed"
        return Session(folder, done.returncode, done.stdout, results)

    return run


@pytest.fixture
def gate_server():
    """It stands in for the Python of `gate`."""
    return TOOL.parents[1] / "tests/programs/bin/gate_server"
