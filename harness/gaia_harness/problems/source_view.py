"""Shows a process the user's files as they were when its job came in.

The tool has copied those that it could foresee. A view lays them out beneath a root, each at its
own absolute path, and a model's `__file__` points there, so that compilers get the copies too. Code
keeps the user's path as its name, and so do tracebacks and findings. Whatever else is imported or
opened is read in place, and listed for the tool, which checks that it has not changed.

On a cluster's node the user's folders are on another machine. What is not found is listed there
too, so that the driver can send it.
"""

import builtins
import contextlib
import functools
import importlib
import importlib.util
import io
import itertools
import linecache
import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader, all_suffixes
from pathlib import Path
from typing import Any

from ..common.job import Job, Sources

# A folder with more entries holds tries, and not the parts of one model.
_MOST_LINKS = 500
_SYSTEM = ("/proc", "/sys", "/etc", "/usr/lib", "/usr/share", "/usr/local/cuda")
_HOME_CACHES = (".cache", ".cupy", ".nv", ".triton")
_CACHE_VARIABLES = (
    *("TORCH_EXTENSIONS_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"),
    *("CUPY_CACHE_DIR", "XDG_CACHE_HOME"),
)

# The driver's PYTHONPATH, on a cluster's node alone.
_DRIVERS_PATH = os.environ.get("GAIA_TRACE_DRIVERS_PATH")
_IS_NODE = _DRIVERS_PATH is not None

_plain_open, _plain_get_code = io.open, SourceFileLoader.get_code
_active: "SourceView | None" = None

Stamp = tuple[int, int, int] | None


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


@functools.cache
def _installation() -> tuple[str, ...]:
    """The folders of the system, the libraries and their caches. Ask before any user's code."""
    folders = [*_SYSTEM, sysconfig.get_path("stdlib")]
    folders += [entry for entry in sys.path if any(Path(entry).glob("*.dist-info"))]
    for package in ("torch", "gaia_harness"):
        folders += sys.modules[package].__path__
    folders += [os.path.expanduser(f"~/{name}") for name in _HOME_CACHES]
    folders += filter(None, map(os.environ.get, _CACHE_VARIABLES))
    if triton_home := os.environ.get("TRITON_HOME"):
        folders.append(f"{triton_home}/.triton")
    if _IS_NODE:
        folders += _nodes_software()
    return tuple(os.path.join(os.path.abspath(folder), "") for folder in folders)


def _nodes_software() -> Iterator[str]:
    """The driver need have no GPU's driver and no toolkit, and its own must not replace these."""
    yield from ("/bin", "/sbin", "/lib", "/lib64")
    for prefix in ("/usr", "/usr/local", sys.prefix, sys.base_prefix):
        for name in ("bin", "sbin", "include", "lib", "lib64", "share"):
            yield f"{prefix}/{name}"
    # Where containers are given the GPU's driver.
    yield from ("/usr/local/nvidia", "/run/nvidia")
    toolkits = [*Path("/usr/local").glob("cuda*")]
    toolkits += [Path(home) for home in map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")) if home]
    if nvcc := shutil.which("nvcc"):
        homes = (path.parent.parent for path in (Path(nvcc), Path(nvcc).resolve()))
        toolkits += [home for home in homes if (home / "nvvm").is_dir()]
    for toolkit in toolkits:
        yield from (str(toolkit), str(toolkit.resolve()))


class SourceView:
    def __init__(self, root: Path, job: Job, sources: Sequence[Sources]) -> None:
        self.root = os.path.realpath(root)
        self._job = job
        self.files = {str(path) for each in sources for path in each.files}
        self._folders = {str(path) for each in sources for path in each.folders}
        self._work = (f"{job.folder.parent}/", f"{job.folder.parent.resolve()}/")
        self._written: set[str] = set()
        self.read_in_place: dict[str, Stamp] = {}

    def lay_out(self) -> None:
        _installation()
        shutil.rmtree(self.root, ignore_errors=True)
        for folder in self._folders | set(map(os.path.dirname, self.files)):
            os.makedirs(self.root + folder, exist_ok=True)
        for file in self.files:
            shutil.copy(self._job.copy_of(file), self.root + file, follow_symlinks=False)
        for folder in self._folders:
            for entry in _linkable_entries(folder):
                with contextlib.suppress(FileExistsError):
                    os.symlink(entry, self.root + entry)

    def activate(self) -> None:
        global _active
        _active = self
        builtins.open = io.open = _open
        SourceFileLoader.get_code = _get_code  # type: ignore[method-assign, assignment]
        if _IS_NODE and _TravelledFinder not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), _TravelledFinder)
        importlib.invalidate_caches()

    def shows(self, path: str) -> bool:
        return path.startswith(self.root + "/")

    def is_users(self, path: str) -> bool:
        is_library = "-packages/" in path or "/torchinductor_" in path
        return self.shows(path) or not (is_library or path.startswith(_installation() + self._work))

    def path_to_read(self, path: str) -> str:
        original = path.removeprefix(self.root)
        shown = self.root + original
        if not self.shows(path) and path in self._written:
            return path
        if self.shows(path) or path in self.files:
            if not os.path.lexists(shown) and os.path.isfile(original):
                os.makedirs(os.path.dirname(shown), exist_ok=True)
                os.symlink(original, shown)
            # A copy, or a link to a large file that has travelled.
            if os.path.exists(shown) and os.path.realpath(shown) != os.path.realpath(original):
                return shown
        if _IS_NODE or os.path.isfile(original):
            self.note_read(original)
        return path

    def note_read(self, path: str) -> None:
        if path not in self.read_in_place:
            self.read_in_place[path] = stamp_of(path)
            with _plain_open(self._job.read_in_place, "ab") as listing:
                listing.write(os.fsencode(path) + b"\0")

    def prepare_write(self, path: str, mode: str) -> None:
        self._written.add(path)
        if self.shows(path) and "w" in mode and os.path.islink(path):
            os.unlink(path)


def _linkable_entries(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as found:
            entries = {entry.name: entry.path for entry in itertools.islice(found, _MOST_LINKS + 1)}
    except OSError:
        return []
    # A build must not go on with what an earlier one has left.
    if len(entries) > _MOST_LINKS or "build.ninja" in entries:
        return []
    return [path for name, path in entries.items() if name != "__pycache__"]


def _open(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
    if _active and isinstance(file, str | os.PathLike):
        # If the path is at fault, opening it gives the usual error.
        with contextlib.suppress(OSError):
            path = os.path.abspath(os.fsdecode(file))
            if set(mode) & set("wax+"):
                _active.prepare_write(path, mode)
            elif _active.is_users(path) and (redirected := _active.path_to_read(path)) != path:
                file = redirected
    return _plain_open(file, mode, *arguments, **keywords)


def _get_code(loader: SourceFileLoader, name: str) -> Any:
    """Never from cached bytecode, which is dated by whole seconds."""
    path = os.path.abspath(loader.path)
    if not _active or not _active.is_users(path):
        return _plain_get_code(loader, name)
    source = loader.get_data(_active.path_to_read(path))
    original = path.removeprefix(_active.root)
    code = compile(source, original, "exec", dont_inherit=True)
    # Triton reads a kernel's text from there. An entry without a date is never read again.
    lines = io.StringIO(importlib.util.decode_source(source)).readlines()
    linecache.cache[original] = (len(source), None, lines, original)
    return code


def _drivers_search_path() -> list[str]:
    """PYTHONPATH comes before what is installed, as it does on the driver."""
    stdlib = os.path.dirname(shutil.__file__)
    own = [*itertools.takewhile(lambda entry: entry != stdlib, sys.path)]
    return [*own, *filter(None, str(_DRIVERS_PATH).split(":")), *sys.path[len(own) :]]


class _TravelledFinder:
    """Looks for a module among the copies of each folder before it looks in the folder."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        view = _active
        assert view is not None
        folders, copies = [], []
        for entry in map(os.path.abspath, _drivers_search_path() if path is None else path):
            if view.is_users(entry + "/"):
                copies.append(view.root + entry.removeprefix(view.root))
                folders.append(copies[-1])
            folders.append(entry)
        if not copies:
            return None
        spec = PathFinder.find_spec(name, folders, target)
        stem = name.rpartition(".")[2]
        files = [f"{stem}/__init__.py", *(stem + suffix for suffix in all_suffixes())]
        if spec is None or spec.origin is None:
            for folder, file in itertools.product(copies, files):
                view.path_to_read(f"{folder}/{file}")
        elif view.is_users(spec.origin):
            view.path_to_read(spec.origin)
        return spec


def is_file(path: Path) -> bool:
    """As `open` would find it."""
    name = os.path.abspath(path)
    if _active and (name in _active.files or (_IS_NODE and _active.is_users(name))):
        name = _active.path_to_read(name)
    return os.path.isfile(name)


def active_view() -> SourceView | None:
    return _active


def shown_path(path: Path) -> Path:
    return Path(_active.root + str(path)) if _active else path


def files_of(module: object) -> Iterator[str]:
    """Where a module is from, if that is among the user's files."""
    names = getattr(module, "__dict__", {})
    spec = names.get("__spec__")
    # A namespace package works its path out anew when asked, from modules that may be gone.
    folders = getattr(getattr(spec, "submodule_search_locations", None), "_path", [])
    for path in [names.get("__file__"), *folders]:
        if _active and isinstance(path, str) and os.path.isabs(path) and _active.is_users(path):
            yield path.removeprefix(_active.root)
