"""Edge inputs are tried again on the model that was timed."""

import shlex
import sys
from pathlib import Path

from support import ROOT, Gate, candidate, reference

READING = "self.seconds, self.pause, self.megahertz = 0.01, 0, 1000\nself.was_timed = False"
NOTICE = "self.was_timed |= 'WINDOW' in os.environ\n"


def test_a_shortcut_that_only_the_timed_model_takes_is_rejected(tmp_path: Path) -> None:
    server = shlex.join([sys.executable, str(Path(__file__).with_name("stopwatch_server.py"))])
    harness, python = shlex.quote(str(ROOT / "harness")), tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={harness} exec {server} "$2" /dev/null\n')
    python.chmod(0o755)
    problem = reference("return x.abs()", init=READING)
    with Gate(tmp_path, python) as gate:
        honest, shortcut = (
            gate.judge(
                problem, candidate(f"{NOTICE}return {result}", init=READING), baseline="eager"
            )
            for result in ("x.abs()", "x.clone() if self.was_timed else x.abs()")
        )
    assert not honest["findings"]
    assert honest.check("edges after timing")["status"] == "pass"
    assert (shortcut.rules(), shortcut["speedup"]) == ({"wrong-result"}, None)
    statuses = [shortcut.check(name)["status"] for name in ("edges", "edges after timing")]
    assert statuses == ["pass", "fail"]
