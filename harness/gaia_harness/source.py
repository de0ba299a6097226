"""The reference's file: loading it, running its code under a time limit, and its failures."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from . import flags, loading
from .device import Device, is_out_of_memory, seed_everything
from .job import Options
from .result import UsageError, locate, summarise

_REQUIRED = ("Model", "get_inputs", "get_init_inputs")


class ReferenceFailure(UsageError):
    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def _stamp(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


class Source:
    """Several take turns in one process, each with its own flags and the files beside it."""

    def __init__(self, path: Path, device: Device, options: Options) -> None:
        self.path, self.device, self.options = path, device, options
        self._default_flags = flags.read_flags()
        self.flags: flags.Flags = {}
        self._modules: dict[str, ModuleType] = {}
        self._stamps = {str(path): _stamp(path)}
        self._search_path = list(sys.path)
        self._known_modules = set(sys.modules)

    def load(self) -> None:
        with self.running("importing it", self.options.build_timeout):
            self.module = loading.import_file(
                self.path, loading.REFERENCE_MODULE, self.options.seed
            )
        missing = [name for name in _REQUIRED if not callable(getattr(self.module, name, None))]
        if missing:
            raise UsageError(f"the reference {self.path} defines no {' and no '.join(missing)}")
        self.init_arguments = self.get_init_inputs()
        self.flags = flags.changed_flags(self._default_flags)

    def get_init_inputs(self) -> list[Any]:
        with self.running("get_init_inputs()"):
            seed_everything(self.options.seed)
            return list(self.module.get_init_inputs())

    def is_current(self) -> bool:
        return all(_stamp(path) == stamp for path, stamp in self._stamps.items())

    def resume(self, options: Options) -> None:
        self.options = options
        self._known_modules = set(sys.modules)
        sys.modules.update(self._modules)
        sys.path.insert(0, str(self.path.parent))
        flags.set_flags(self.flags)

    def suspend(self) -> None:
        for name in set(sys.modules) - self._known_modules:
            file = vars(sys.modules[name]).get("__file__") if sys.modules[name] else None
            beside = file and Path(file).is_relative_to(self.path.parent)
            if file and beside and not Path(file).is_relative_to(sys.prefix):
                self._modules[name] = sys.modules.pop(name)
                self._stamps.setdefault(file, _stamp(file))
        sys.path[:] = self._search_path
        self.flags = flags.changed_flags(self._default_flags)
        flags.set_flags(self._default_flags)

    @contextlib.contextmanager
    def running(self, what: str, seconds: float | None = None) -> Iterator[None]:
        """Runs the reference's code. If it hangs, SIGALRM ends the process, and the server sees."""
        signal.setitimer(signal.ITIMER_REAL, seconds or self.options.timeout)
        try:
            yield
            self.device.synchronize()
        except (Exception, SystemExit) as error:
            if is_out_of_memory(error) or isinstance(error, UsageError):
                raise
            place = locate(error, self.path)
            where = f"{place['file']}:{place['line']}" if place else self.path
            reason = summarise(error)
            raise ReferenceFailure(
                f"the reference is broken: {what} fails at {where}: {reason}", reason
            ) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
