"""Takes one job's files to an actor, and brings its outputs back."""

import asyncio
import itertools
from pathlib import Path
from typing import Any

from .actor import Message

_PIECE_BYTES = 16 << 20

# A node never sees a number twice, though a job may come again.
_numbers = itertools.count(1)


class DriverFault(Exception):
    """A file on this machine cannot be read or written, so another node would not help."""


class Transport:
    def __init__(self, actor: Any) -> None:
        self._actor = actor
        self._uploading = asyncio.Lock()

    async def carry(self, job: Message) -> Message | None:
        """Gives the node's reply, or None where its tool has ended."""
        number, folder = next(_numbers), Path(job["folder"])
        try:
            # The links are to files that were too large to copy.
            large = {path.name: path.readlink() for path in folder.iterdir() if path.is_symlink()}
            files = {p.name: p.read_bytes() for p in folder.iterdir() if p.name not in large}
        except OSError as error:
            raise DriverFault(f"cannot read {error.filename}: {error.strerror}") from None
        if large:
            async with self._uploading:
                for name in await self._actor.claim.remote(number, list(large)):
                    await self._upload(number, name, large[name])
        reply: Message | None = await self._actor.judge.remote(number, job["order"], files)
        return reply

    async def _upload(self, number: int, name: str, path: Path) -> None:
        for offset in itertools.count(0, _PIECE_BYTES):
            piece = await asyncio.to_thread(_read_piece, path, offset)
            await self._actor.append.remote(number, name, piece)
            if not piece:
                return


def _read_piece(path: Path, offset: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(_PIECE_BYTES)
    except OSError as error:
        raise DriverFault(f"cannot read {path}: {error.strerror}") from None


def store_outputs(job: Message, reply: Message) -> None:
    """Moves them from the reply to the job's folder."""
    try:
        for name, content in reply.pop("outputs", {}).items():
            Path(job["folder"], Path(name).name).write_bytes(content)
    except OSError as error:
        raise DriverFault(f"cannot write in {job['folder']}: {error.strerror}") from None
