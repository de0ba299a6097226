"""A problem's code in the judge: importing it, running it under a time limit, and its failures."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ..common import flags
from ..common.device import Device, is_out_of_memory, seed_everything
from ..common.errors import UsageError, locate, summarise
from ..common.job import Options
from ..problems.problem import OWN_WORKLOAD, Problem, Workload


class ReferenceFailure(UsageError):
    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def _stamp(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


class ReferenceCode:
    """Several take turns in one process, each with its own flags and the files beside it."""

    def __init__(self, problem: Problem, device: Device, options: Options) -> None:
        self.problem, self.device, self.options = problem, device, options
        self.path = problem.path
        self._default_flags = flags.read_flags()
        self.flags: flags.Flags = {}
        self._modules: dict[str, ModuleType] = {}
        self._stamps = {str(self.path): _stamp(self.path)}
        self._search_path = list(sys.path)
        self._known_modules = set(sys.modules)

    def load(self) -> None:
        with self.running("importing it", self.options.build_timeout):
            self.problem.import_reference(self.options)
        self.constructor_arguments = self.constructor_arguments_for(OWN_WORKLOAD)
        self.flags = flags.changed_flags(self._default_flags)

    def constructor_arguments_for(self, workload: Workload) -> list[Any]:
        with self.running(self.problem.terms.constructor_arguments):
            seed_everything(self.options.seed)
            return self.problem.constructor_arguments(workload)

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
            location = locate(error, self.path)
            where = f"{location.file}:{location.line}" if location.file else self.path
            reason = summarise(error)
            raise ReferenceFailure(
                f"the reference is broken: {what} fails at {where}: {reason}", reason
            ) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
