"""The Ray actor of one GPU. It runs its node's own gaia-trace, and carries files to and from that.

This module travels by value and imports only the standard library, so that a node without
gaia-trace can say so. For the same reason it speaks in plain data.
"""

import asyncio
import contextlib
import json
import os
import shutil
import socket
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

Message = dict[str, Any]

_MOST_IDLE_BYTES = 8 << 30
_LAST_WORDS = 1000
# Ray kills an actor's children, and its process group. Behind a shell, gaia-trace sees the end of
# its input instead, and removes its folders.
_SHELL = ("/bin/sh", "-c", '"$@"; exit $?', "sh")


def _find_tool() -> str | None:
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    name = os.environ.get("GAIA_TRACE_TOOL") or "gaia-trace"
    return shutil.which(name, path=os.pathsep.join(folders))


async def _fault_in(tool: str | None, version: str) -> str | None:
    if tool is None:
        return (
            f"gaia-trace is not installed there, beside {sys.executable} or on the PATH; install "
            "it, or set GAIA_TRACE_TOOL where Ray is started"
        )
    process = await asyncio.create_subprocess_exec(
        *_SHELL, tool, "--version", stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
    )
    said = (await process.communicate())[0].decode(errors="replace").strip()[-_LAST_WORDS:]
    if said == version:
        return None
    return f"{tool} there says `{said}`, and the driver is {version}; install the same on both"


class NodeJudge:
    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._listening: asyncio.Task[Message] | None = None
        self._replies: dict[int | None, asyncio.Future[Message | None]] = {}
        self._inbox: Path | None = None

    async def whereabouts(self) -> tuple[str, str]:
        return socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES", "")

    async def start(
        self, version: str, settings: Message, changes: Mapping[str, str | None]
    ) -> Message:
        """Gives the tool's greeting, or else what `ending` would."""
        await self.stop()
        tool = _find_tool()
        if fault := await _fault_in(tool, version):
            return {"refusal": fault}
        environment = {**os.environ, **changes}
        log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = await asyncio.create_subprocess_exec(
            *(*_SHELL, str(tool), "gate", "--node", "--python", sys.executable),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            env={name: value for name, value in environment.items() if value is not None},
            start_new_session=True,
            limit=sys.maxsize,
        )
        self._listening = asyncio.create_task(self._listen(self._process, log))
        greeting = await self._ask(None, settings)
        if greeting is None:
            return await self.ending()
        self._inbox = Path(greeting["inbox"])
        return greeting

    async def ending(self) -> Message:
        """Waits for the tool's end. Gives its `refusal` to serve, or else its `last-words`."""
        assert self._listening
        return await asyncio.shield(self._listening)

    async def stop(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            await self.ending()

    async def _listen(self, process: asyncio.subprocess.Process, log: IO[bytes]) -> Message:
        assert process.stdout
        ending = {}
        async for line in process.stdout:
            if not line.endswith(b"\n"):
                break
            if "refusal" in (message := json.loads(line)):
                ending = message
            else:
                self._replies.pop(message.get("job")).set_result(message)
        status = await process.wait()
        while self._replies:
            self._replies.popitem()[1].set_result(None)
        with log:
            log.seek(0)
            words = log.read().decode(errors="replace").strip()[-_LAST_WORDS:]
        if self._inbox:
            shutil.rmtree(self._inbox, ignore_errors=True)
        return ending or {"last-words": words or f"gaia-trace exited with status {status}"}

    async def _ask(self, number: int | None, message: Message) -> Message | None:
        """None where the tool has ended."""
        assert self._process and self._process.stdin and self._listening
        if self._listening.done():
            return None
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        return await reply

    def _folder(self, name: int | str) -> Path:
        if self._inbox is None:
            raise RuntimeError("the actor was restarted")
        folder = self._inbox / str(name)
        folder.mkdir(exist_ok=True)
        return folder

    async def claim(self, number: int, names: list[str]) -> list[str]:
        """Gives the job those large files that are here already, and returns the others."""
        lacking = []
        for name in names:
            try:
                os.link(self._folder("large") / name, self._folder(number) / name)
            except FileNotFoundError:
                lacking.append(name)
        return lacking

    async def append(self, number: int, name: str, piece: bytes) -> None:
        """An empty piece ends the file."""
        path = self._folder(number) / name
        with path.open("ab") as file:
            file.write(piece)
        if not piece:
            path.chmod(0o500)
            os.link(path, self._folder("large") / name)

    async def judge(self, number: int, order: Message, files: dict[str, bytes]) -> Message | None:
        """The tool's reply, with its `outputs`. None where the tool has ended."""
        folder = self._folder(number)
        try:
            for name, content in files.items():
                (folder / name).write_bytes(content)
            reply = await self._ask(number, {**order, "job": number})
            outputs = {path.name: path.read_bytes() for path in folder.glob("out.*")}
            return reply and {**reply, "outputs": outputs}
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with contextlib.suppress(OSError):
                self._drop_idle_files()

    def _drop_idle_files(self) -> None:
        """A job's link dates a file, so those go first that have been idle longest."""
        statuses = {path: path.stat() for path in self._folder("large").iterdir()}
        kept = 0
        for path, status in sorted(statuses.items(), key=lambda each: -each[1].st_ctime_ns):
            if status.st_nlink == 1:
                if kept > _MOST_IDLE_BYTES:
                    path.unlink()
                kept += status.st_size
