"""Where the compiled baselines are kept from command to command, so that each compiles once."""

import contextlib
import os
import shutil
import stat
from pathlib import Path

MOST_KEPT = 256


def _last_use(folder: Path) -> float:
    """Another command may be removing it."""
    with contextlib.suppress(FileNotFoundError):
        return folder.stat().st_mtime
    return 0


def compiled_folder(work: Path, digest: str) -> Path:
    """For the reference of that digest. `work` is the command's own temporary folder."""
    # Beside Inductor's usual cache, and named like it, which marks it as none of the user's files.
    kept = work.parent / f"torchinductor_gaia-trace-{os.getuid()}"
    kept.mkdir(mode=0o700, exist_ok=True)
    status = kept.lstat()
    # It holds code, and another user may have made it first.
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        kept = work / "baselines"
    folder = kept / digest
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    for unused in sorted(kept.iterdir(), key=_last_use)[:-MOST_KEPT]:
        shutil.rmtree(unused, ignore_errors=True)
    return folder
