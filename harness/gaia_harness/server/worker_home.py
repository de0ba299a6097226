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

_CANDIDATE_FOLDERS = {
    "HOME": "",
    "XDG_CACHE_HOME": ".cache",
    "CUDA_CACHE_PATH": "driver",
    "TRITON_HOME": "",
    "CCACHE_DIR": "ccache",
    "CCACHE_TEMPDIR": "tmp",
}


class WorkerHome:
    """Making one raises OSError where there is no room."""

    def __init__(self, job: Job, role: Role) -> None:
        self._job, self._role = job, role
        self._folder = job.home(role)
        for folder in (self._folder, job.logs(role)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
        for name in _CANDIDATE_FOLDERS.values() if role is Role.CANDIDATE else ["tmp"]:
            (self._folder / name).mkdir(exist_ok=True)
        job.read_in_place.touch()
        job.stacks(role).touch()
        sources = [job.reference_sources]
        sources += [job.candidate_sources] if role is Role.CANDIDATE else []
        self.view = SourceView(self._folder / "files", job, sources)
        self.view.lay_out()
        self.caches = self._folder if role is Role.CANDIDATE else self._baseline_caches()

    def _baseline_caches(self) -> Path:
        """Inductor compiles each reference once. Only caches that go by content serve them all."""
        shared = self._job.folder.parent / "baseline-caches"
        targets = {
            "extensions": self._folder / "extensions",
            "inductor": shared / f"inductor-{self._job.reference_sources.digest}",
            "triton": shared / "triton",
            "cupy": shared / "cupy",
        }
        # The links outlast the job, as a cache's entries hold the paths they were written by.
        links = shared / "links" / self._job.folder.name
        links.mkdir(parents=True, exist_ok=True)
        for name, target in targets.items():
            target.mkdir(exist_ok=True)
            if not (links / name).is_symlink():
                (links / name).symlink_to(target)
        return links

    def move_in(self, confinement: Confinement) -> None:
        """In the worker."""
        dump_stack_on_request(self._job, self._role)
        os.environ["TMPDIR"] = tempfile.tempdir = str(self._folder / "tmp")
        if self._role is Role.CANDIDATE:
            self._make_own()
            confinement.enter([self._folder, self._job.logs(self._role), self._job.read_in_place])
        self.view.activate()

    def _make_own(self) -> None:
        # Packages and pretrained weights are still read from the user's home.
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
        os.environ.setdefault("HF_HOME", f"{cache}/huggingface")
        os.environ.setdefault("TORCH_HOME", f"{cache}/torch")
        os.environ.update({name: str(self._folder / to) for name, to in _CANDIDATE_FOLDERS.items()})
        # Relative paths then mean what they do to the user.
        current = self.view.root + os.getcwd()
        os.chdir(current if os.path.isdir(current) else self._folder)
        os.environ["PWD"] = os.getcwd()
