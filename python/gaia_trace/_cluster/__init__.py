"""The relay between `gate --batch --ray` and a Ray cluster. The tool runs it with its --python.

The tool stays the driver: it takes the files, and keeps the results. Each message is a line of
JSON, and cli/commands/gate/cluster/ holds the other end.
"""

import asyncio
import json
import os
import socket
import sys
import threading

from .connection import Refusal, connect

_SECONDS_TO_JOIN = 90


def _line_of(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


async def _serve(tool: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=tool, limit=sys.maxsize)

    def tell(message: object) -> None:
        writer.write(_line_of(message))

    def give_up() -> None:
        late = f"Ray at {setup['address']} has not answered within {_SECONDS_TO_JOIN} s"
        tool.send(_line_of({"fatal": f"{late}; see what `ray status` says"}))

    setup = json.loads(await reader.readline())
    # Ray would go on trying an address at which nothing listens, in silence.
    alarm = threading.Timer(_SECONDS_TO_JOIN, give_up)
    alarm.daemon = True
    alarm.start()
    try:
        with connect(setup) as environment:
            alarm.cancel()
            from .relay import Relay  # It needs Ray, which reads its settings on import.

            await Relay(setup, environment, tell).run(reader)
    except Refusal as refusal:
        tell({"fatal": str(refusal)})
        writer.close()
        await writer.wait_closed()


def main() -> None:
    tool = socket.socket(fileno=int(sys.argv[-1]))
    tool.set_inheritable(False)
    asyncio.new_event_loop().run_until_complete(_serve(tool))
    # Ray would take seconds over a local cluster's processes, which the tool ends anyway.
    os._exit(0)
