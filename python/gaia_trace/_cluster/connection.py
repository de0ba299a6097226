"""Joining a Ray cluster, or starting one that keeps to this machine."""

import contextlib
import os
import secrets
import site
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_LOCAL_OBJECT_STORE_BYTES = 512 << 20

# None removes a variable.
Environment = dict[str, str | None]


class Refusal(Exception):
    """Why the batch cannot go on, for the user."""


def private_cluster_variables(folder: Path) -> dict[str, str]:
    """With these a new cluster listens on loopback alone, and sends nothing anywhere."""
    # Even with its statistics off, Ray asks the clouds' metadata addresses where it runs, unless
    # it finds this file in the home folder.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(folder),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, on Linux too. Ray then does not look for a route to the outside.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_worker_niceness": "0",
        # Whoever can reach a cluster can run code on it, and other users can reach loopback.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }


@contextlib.contextmanager
def connect(setup: Mapping[str, Any]) -> Iterator[Environment]:
    """Gives the changes that a judge must make to the environment in which Ray starts it."""
    address = setup["address"]
    variables, options = {"RAY_USAGE_STATS_ENABLED": "0"}, {}
    if is_local := address == "local":
        variables = private_cluster_variables(Path(setup["work"]))
        # Ray's sockets lie deep within, and a socket's path has at most 107 bytes.
        variables["RAY_TMPDIR"] = f"/proc/{os.getpid()}/fd/{os.open(setup['work'], os.O_PATH)}"
        # Ray starts a process for each CPU that it is given, and the judges ask for none.
        options = {
            "include_dashboard": False,
            "num_cpus": 1,
            "object_store_memory": _LOCAL_OBJECT_STORE_BYTES,
        }
    environment: Environment = {"RAY_AUTH_TOKEN": None}
    if is_local:
        environment |= {name: os.environ.get(name) for name in (*variables, "OMP_NUM_THREADS")}
        # The judges may be killed with the cluster, and the tool removes this folder.
        environment["TMPDIR"] = setup["work"]
        os.environ["GAIA_TRACE_TOOL"] = setup["tool"]
    os.environ.update(variables)
    try:
        import ray
    except ImportError as error:
        raise Refusal(
            f"--ray needs Ray, and {sys.executable} cannot import it ({error}); install "
            "gaia-trace's extra `ray`, or name a Python that has it with --python"
        ) from None
    try:
        ray.init(address, log_to_driver=False, **options)
    except Exception as error:
        action = "start Ray" if is_local else f"join the Ray cluster at {address}"
        raise Refusal(f"cannot {action}: {' '.join(str(error).split())}") from None
    if is_local and setup["device"] == "cuda" and not ray.cluster_resources().get("GPU"):
        raise Refusal("Ray finds no GPU on this machine; --device cpu needs none")
    yield environment
    if not is_local:
        ray.shutdown()
