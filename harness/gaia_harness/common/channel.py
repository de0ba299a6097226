"""Messages as JSON lines over a Unix socket."""

import select
import socket
from collections.abc import Callable, Sequence

from .codec import M, MalformedMessage, Message, decode, encode

_LONGEST_LINE = 1 << 26
_MOST_DESCRIPTORS = 4
_LONGEST_TEXT = 1 << 17


def clip(text: str) -> str:
    """Keeps both ends of a huge text."""
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n[...]\n{text[-half:]}"


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        # For each string of every message that is sent.
        self.edit_text: Callable[[str], str] = str
        self._pending = bytearray()
        self._has_line = False
        self._descriptors: list[int] = []

    @classmethod
    def pair(cls) -> tuple["Channel", "Channel"]:
        first, second = socket.socketpair()
        return cls(first), cls(second)

    @classmethod
    def adopt(cls, descriptor: int) -> "Channel":
        connection = socket.socket(fileno=descriptor)
        connection.set_inheritable(False)
        return cls(connection)

    def fileno(self) -> int:
        return self.socket.fileno()

    def close(self) -> None:
        self.socket.close()

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        line = encode(message, self.edit_text) + b"\n"
        sent = socket.send_fds(self.socket, [line], descriptors) if descriptors else 0
        if sent < len(line):
            self.socket.sendall(line[sent:])

    def receive(self, *expected: type[M]) -> M:
        """Waits for the next message. Raises EOFError once the other end has closed."""
        while (message := self.poll(None, *expected)) is None:
            pass
        return message

    def poll(self, seconds: float | None, *expected: type[M]) -> M | None:
        """The next message, or None if it is not whole after one wait of at most `seconds`."""
        while not self._has_line and select.select([self], [], [], seconds)[0]:
            self._read()
            seconds = 0
        if not self._has_line:
            return None
        line, _, self._pending = self._pending.partition(b"\n")
        self._has_line = b"\n" in self._pending
        return decode(bytes(line), expected)

    def take_descriptors(self) -> list[int]:
        taken, self._descriptors = self._descriptors, []
        return taken

    def _read(self) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, 1 << 16, _MOST_DESCRIPTORS)
        except ConnectionError as error:
            raise EOFError from error
        if not data:
            raise EOFError
        self._descriptors += descriptors
        self._pending += data
        self._has_line = b"\n" in data
        if len(self._pending) > _LONGEST_LINE:
            raise MalformedMessage("a message is too long")
