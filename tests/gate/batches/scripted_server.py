"""A stand-in for the gate's server, which runs each candidate as a script on a thread of its own.

The script may change `result`, and finds its submission in `job`, and the numbers of all that the
server holds in `held`. The argument is the descriptor of the tool's socket. $CAPACITY is how many
jobs it asks for, and with $FATAL it refuses to serve.
"""

import json
import os
import shlex
import socket
import sys
import threading
import time
from pathlib import Path

REJECTS = """result["findings"] = [{"rule": "wrong-result", "severity": "error", "file": "k.py"}]
"""


def write_interpreter(path: Path) -> Path:
    """Makes a program for --python that starts this server, whatever it is asked to run."""
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", __file__])} "$2"\n')
    path.chmod(0o755)
    return path


def wait_until(condition, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.02)


def serve(tool: socket.socket) -> None:
    sending, held = threading.Lock(), set()

    def send(**message: object) -> None:
        with sending:
            tool.sendall(json.dumps(message).encode() + b"\n")

    def judge(job: dict) -> None:
        cause = {"id": "no-gpu", "message": "scripted"}
        result = {"checks": [], "findings": [], "causes": [cause], "notes": []}
        names = {"os": os, "Path": Path, "wait_until": wait_until, "host": socket.gethostname()}
        try:
            script = Path(f"{job['folder']}/sources{job['candidate']}").read_text()
            exec(script, names | {"job": job, "held": held, "result": result})
        except Exception as error:
            result = {"error": repr(error)}
        held.remove(job["job"])
        send(job=job["job"], result=result, gpu="GPU-scripted")

    submissions = map(json.loads, tool.makefile())
    next(submissions)
    send(machine=["scripted"], capacity=int(os.environ.get("CAPACITY", 2)))
    if fatal := os.environ.get("FATAL"):
        return send(fatal=fatal)
    for job in submissions:
        held.add(job["job"])
        threading.Thread(target=judge, args=[job], daemon=True).start()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
