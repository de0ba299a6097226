"""A Ray cluster in a network namespace that has loopback alone.

As a program, this sets up the namespaces that it was started in, and then runs a command.
"""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

# For 127.0.0.1, Ray would look for a route to the outside, and take that address instead.
ADDRESS = "127.0.0.2:6379"
_AS_ROOT = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
# Killing `unshare` then kills all that runs on the node, as a power cut would.
_OWN_MACHINE = ["unshare", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def obstacle() -> str:
    """Why there can be no such cluster here, if so."""
    probe = ["unshare", *_AS_ROOT, "--net", *_OWN_MACHINE, "true"]
    return subprocess.run(probe, capture_output=True, text=True).stderr.strip()


class Enclosure:
    def __init__(self, gate: list[str], environment: dict[str, str]) -> None:
        self._gate, self.environment = gate, environment
        self.nodes: dict[str, subprocess.Popen] = {}
        self._holder = subprocess.Popen(
            ["unshare", *_AS_ROOT, "--net", sys.executable, __file__, "network"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline() == b"['lo']\n"
        as_root = ["--user", "--preserve-credentials"] if _AS_ROOT else []
        self.enter = ["nsenter", f"--target={self._holder.pid}", *as_root, "--net"]

    def start_node(self, name: str, hidden: Path, shown: Path, **variables: str) -> None:
        """On this node, the folder `hidden` holds what `shown` does."""
        role = ["--address", ADDRESS]
        if not self.nodes:
            role = ["--head", "--port", "6379", "--include-dashboard=false", "--no-monitor"]
        ray = [sys.executable, "-m", "ray.scripts.scripts", "start", *role, "--block"]
        ray += [f"--node-ip-address=127.0.0.{2 + len(self.nodes)}"]
        ray += ["--num-cpus=1", "--object-store-memory=100000000", "--include-log-monitor=false"]
        self.nodes[name] = node = subprocess.Popen(
            [*self.enter, *_OWN_MACHINE, sys.executable, __file__, name, hidden, shown, *ray],
            env=self.environment | variables | {"PYTHONUNBUFFERED": "1"},
            cwd="/",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        said = ""
        while "Ray runtime started" not in said:
            assert (line := node.stdout.readline()), said
            said += line

    @contextlib.contextmanager
    def batch(self, *options: str, cwd: Path | None = None, **variables: str):
        """Runs `gate` within the network, and kills it at the end of the block."""
        with subprocess.Popen(
            [*self.enter, *self._gate, *options],
            cwd=cwd,
            env=self.environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as batch:
            try:
                yield batch
            finally:
                batch.kill()

    def kill_node(self, name: str) -> None:
        with self.nodes.pop(name) as node:
            node.kill()

    def listening_addresses(self) -> set[str]:
        tables = (Path(f"/proc/{self._holder.pid}/net/{name}") for name in ("tcp", "tcp6"))
        rows = [row.split() for t in tables if t.exists() for row in t.read_text().splitlines()[1:]]
        return {_address_of(row[1]) for row in rows if row[3] == "0A"}

    def inhabitants(self) -> list[Path]:
        """The processes in the network, but for the one that holds it."""
        own = Path(f"/proc/{self._holder.pid}/ns/net")
        found = []
        for link in set(Path("/proc").glob("[0-9]*/ns/net")) - {own}:
            with contextlib.suppress(OSError):
                found += [link] if link.readlink() == own.readlink() else []
        return found

    def close(self) -> None:
        for name in list(self.nodes):
            self.kill_node(name)
        self._holder.communicate()


def _address_of(field: str) -> str:
    words = bytes.fromhex(field.partition(":")[0])
    packed = b"".join(words[at : at + 4][::-1] for at in range(0, len(words), 4))
    family = socket.AF_INET if len(packed) == 4 else socket.AF_INET6
    return socket.inet_ntop(family, packed).removeprefix("::ffff:")


def _hold_network() -> None:
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    # Some kernels put idle tunnels into every namespace. They have no route.
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    print(sorted({"lo", *(route.split()[0] for route in routes)}), flush=True)
    sys.stdin.read()


def _become_node(name: str, hidden: str, shown: str, *command: str) -> None:
    socket.sethostname(name)
    subprocess.run(["mount", "--bind", shown, hidden], check=True)
    os.execv(command[0], command)


if __name__ == "__main__":
    _hold_network() if sys.argv[1] == "network" else _become_node(*sys.argv[1:])
