"""A worker's own folder, and how the forked process settles in it."""

import os
import shutil
import site
import tempfile
from pathlib import Path

from ..common.compilers import dump_stack_on_request
from ..common.job import Job
from ..common.vocabulary import Role
from ..problems.source_view import SourceView
from .confinement import Confinement

_CACHES = {
    "TRITON_CACHE_DIR": "triton",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "CUPY_CACHE_DIR": "cupy",
}
_CANDIDATE_FOLDERS = {
    "HOME": "",
    "XDG_CACHE_HOME": ".cache",
    "CUDA_CACHE_PATH": "driver",
    "TRITON_HOME": "",
    "CCACHE_DIR": "ccache",
    "CCACHE_TEMPDIR": "tmp",
}


class WorkerHome:
    def __init__(self, job: Job, role: Role) -> None:
        self._job, self._role = job, role
        self._folder = job.home(role)
        sources = [job.reference_sources]
        sources += [job.candidate_sources] if role is Role.CANDIDATE else []
        self._view = SourceView(self._folder / "files", job, sources)

    def lay_out(self) -> None:
        """Raises OSError where there is no room."""
        job, role = self._job, self._role
        for folder in (self._folder, job.logs(role)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
        for name in _CANDIDATE_FOLDERS.values() if role is Role.CANDIDATE else ["tmp"]:
            (self._folder / name).mkdir(exist_ok=True)
        job.read_in_place.touch()
        job.stacks(role).touch()
        self._view.lay_out()

    def move_in(self, confinement: Confinement, compiled: Path | None = None) -> None:
        """In the worker. `compiled` keeps what it compiles, in caches that go by content."""
        caches = {name: (compiled or self._folder) / to for name, to in _CACHES.items()}
        caches["TORCH_EXTENSIONS_DIR"] = self._folder / "extensions"
        os.environ.update({name: str(folder) for name, folder in caches.items()})
        dump_stack_on_request(self._job, self._role)
        os.environ["TMPDIR"] = tempfile.tempdir = str(self._folder / "tmp")
        if self._role is Role.CANDIDATE:
            self._make_own()
            confinement.enter([self._folder, self._job.logs(self._role), self._job.read_in_place])
        self._view.activate()

    def _make_own(self) -> None:
        # Packages and pretrained weights are still read from the user's home.
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
        os.environ.setdefault("HF_HOME", f"{cache}/huggingface")
        os.environ.setdefault("TORCH_HOME", f"{cache}/torch")
        os.environ.update({name: str(self._folder / to) for name, to in _CANDIDATE_FOLDERS.items()})
        # Relative paths then mean what they do to the user.
        current = self._view.root + os.getcwd()
        os.chdir(current if os.path.isdir(current) else self._folder)
        os.environ["PWD"] = os.getcwd()
