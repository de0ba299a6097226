"""Finding the gaia-trace program, and calling it."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ._options import PathArgument

_TOOL_VARIABLE = "GAIA_TRACE_TOOL"
_ERROR_PREFIX = "gaia-trace: error: "
_FAILURE = 2
_VERDICT_CODES = (0, 1, 3)
_SECONDS_TO_CLEAN_UP = 10
_LAST_WORDS = 1000


class ToolError(RuntimeError):
    """Wrong usage, an unreadable trace or a failure of the tool: there is no verdict."""


def find_tool() -> Path:
    """$GAIA_TRACE_TOOL, else the program that was installed with this package, else PATH's."""
    if chosen := os.environ.get(_TOOL_VARIABLE):
        if found := shutil.which(chosen):
            return Path(found).absolute()
        raise ToolError(f"{_TOOL_VARIABLE} names {chosen}, which is no executable file")
    for prefix in Path(__file__).absolute().parents:
        if (prefix / "libexec/gaia-trace").is_dir() and (prefix / "bin/gaia-trace").is_file():
            return prefix / "bin/gaia-trace"
    if found := shutil.which("gaia-trace"):
        return Path(found).absolute()
    raise ToolError(f"gaia-trace is not installed here or on PATH; name it in {_TOOL_VARIABLE}")


def call_tool(
    words: Sequence[PathArgument],
    scratch: Path,
    cwd: PathArgument | None,
    env: Mapping[str, str] | None,
) -> tuple[str, str]:
    """Returns stdout and stderr where the tool has reached a verdict."""
    command = [find_tool(), *words]
    # Files, since a daemon that the program leaves behind would hold a pipe open.
    outputs = scratch / "stdout", scratch / "stderr"
    with outputs[0].open("ab") as out, outputs[1].open("ab") as err:
        process = subprocess.Popen(command, stdout=out, stderr=err, cwd=cwd, env=env)
    try:
        status = process.wait()
    except BaseException:
        stop_tool(process)
        raise
    stdout, stderr = (path.read_text("utf-8", "replace") for path in outputs)
    if status in _VERDICT_CODES:
        return stdout, stderr
    raise failure_of(status, stderr)


def failure_of(status: int, stderr: str) -> ToolError:
    if status == _FAILURE and _ERROR_PREFIX in stderr:
        return ToolError(stderr.rpartition(_ERROR_PREFIX)[2].strip())
    ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    return ToolError(f"gaia-trace {ending}\n{stderr[-_LAST_WORDS:]}".strip())


def stop_tool(process: subprocess.Popen[bytes]) -> None:
    # SIGTERM lets the tool end the program's processes and remove its logs.
    process.terminate()
    try:
        process.wait(_SECONDS_TO_CLEAN_UP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
