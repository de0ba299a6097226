"""What is kept from command to command, as it is slow to make: compiled baselines, and bytecode."""

import contextlib
import importlib.util
import os
import shutil
import stat
import sys
from pathlib import Path

MOST_BASELINES = 256


def _kept_folder(work: Path) -> Path:
    """`work` is the command's own temporary folder."""
    # Beside Inductor's usual cache, and named like it, which marks it as none of the user's files.
    kept = work.parent / f"torchinductor_gaia-trace-{os.getuid()}"
    kept.mkdir(mode=0o700, exist_ok=True)
    status = kept.lstat()
    # It holds code, and another user may have made it first.
    is_private = stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077
    return kept if is_private and status.st_uid == os.getuid() else work


def _last_use(folder: Path) -> float:
    """Another command may be removing it."""
    with contextlib.suppress(FileNotFoundError):
        return folder.stat().st_mtime
    return 0


def baseline_folder(work: Path, digest: str) -> Path:
    """For the compilers' caches of the reference with that digest."""
    folder = _kept_folder(work) / "baselines" / digest
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    for unused in sorted(folder.parent.iterdir(), key=_last_use)[:-MOST_BASELINES]:
        shutil.rmtree(unused, ignore_errors=True)
    return folder


def keep_bytecode(work: Path, package: str, part: str) -> None:
    """uv installs none, nor do many images, and PyTorch then takes three times as long to load.

    `part` is a file of the package that not every use of it has left bytecode for.
    """
    spec = importlib.util.find_spec(package)
    source = Path(spec.origin).parent / part if spec and spec.origin else None
    has_none = source is not None and not os.path.exists(importlib.util.cache_from_source(source))
    sys.dont_write_bytecode = not has_none
    if has_none:
        sys.pycache_prefix = str(_kept_folder(work) / "bytecode")
