"""What a candidate may and may not do under Landlock."""

import socket
import subprocess
from pathlib import Path

import pytest
from gaia_harness.server.confinement import Confinement, landlock_abi
from support import Gate, candidate, reference, write_files

DOUBLE = reference("return x * 2")
DENIED = """
import contextlib
@contextlib.contextmanager
def denied():
    with contextlib.suppress(PermissionError):
        yield
        raise AssertionError("it was allowed")
"""


def needs_abi(abi: int) -> pytest.MarkDecorator:
    return pytest.mark.skipif(landlock_abi() < abi, reason=f"needs Landlock's ABI {abi}")


@needs_abi(3)
def test_a_candidate_writes_only_in_its_own_folder(gate: Gate, tmp_path: Path) -> None:
    top = f"""{DENIED}
import multiprocessing, pathlib, subprocess, tempfile, threading
for folder in (".", os.path.dirname(__file__), tempfile.gettempdir(), os.path.expanduser("~")):
    os.makedirs(f"{{folder}}/made/inner")
    open(f"{{folder}}/made/inner/a", "w").close()
    os.replace(f"{{folder}}/made/inner/a", f"{{folder}}/made/b")
subprocess.run("echo > /dev/null && echo > /dev/stdout && mktemp", shell=True, check=True)
multiprocessing.Lock()
pathlib.Path(f"/proc/self/task/{{threading.get_native_id()}}/comm").write_text("named")
subprocess.run("echo named > /proc/self/task/$$/comm", shell=True, check=True)
theirs = pathlib.Path({str(tmp_path)!r})
for attempt in (os.remove, lambda path: os.truncate(path, 0), lambda path: open(path, "a")):
    with denied():
        attempt(theirs / "r.py")
open(theirs / "new", "w")"""
    write_files(tmp_path, {"r.py": DOUBLE, "c.py": candidate("return x * 2", top=top)})
    report = gate.judge_files(tmp_path / "r.py", tmp_path / "c.py")
    (finding,) = report["findings"]
    assert f"Permission denied: '{tmp_path}/new'" in finding["message"]
    assert "--no-confine" in finding["fix"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.py", "r.py"]


@needs_abi(6)
def test_a_candidate_opens_no_connection_and_signals_only_its_own(gate: Gate) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bystander = subprocess.Popen(["sleep", "600"])
        top = f"""{DENIED}
import socket, subprocess
with denied():
    socket.create_connection({listener.getsockname()})
with denied():
    os.kill({bystander.pid}, 15)
subprocess.Popen(["sleep", "600"]).kill()"""
        try:
            report = gate.judge(DOUBLE, candidate("return x * 2", top=top))
            assert bystander.poll() is None
        finally:
            bystander.kill()
            bystander.wait()
    assert report.is_sound, report
    assert report["settings"]["confinement"] == "writes, TCP and signals"


@pytest.mark.parametrize(
    ("abi", "words"),
    [
        (0, "none (this kernel has no Landlock)"),
        (1, "none (this kernel's Landlock is too old)"),
        (3, "writes (this kernel cannot confine TCP or signals)"),
        (5, "writes and TCP (this kernel cannot confine signals)"),
    ],
)
def test_the_report_says_how_far_an_older_kernel_confines(abi: int, words: str) -> None:
    assert Confinement(True, abi).describe() == words
