"""A problem's code in the judge: importing it, running it under a time limit, and its failures."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Set
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from ..common import flags
from ..common.device import Device, is_out_of_memory, seed_everything
from ..common.errors import UsageError, locate, summarise
from ..common.job import Options
from ..problems.problem import OWN_SIZES, Problem, Sizes
from ..problems.source_view import Stamp, active_view, files_of, stamp_of


class ReferenceFailure(UsageError):
    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def spare_the_import_of_inductor() -> None:
    """Many references turn deterministic algorithms on, and PyTorch imports Inductor to tell it.

    That takes up to ten seconds, in a process that seldom compiles anything.
    """
    with_inductor = torch.use_deterministic_algorithms

    def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
        if "torch._inductor" in sys.modules:
            with_inductor(mode, warn_only=warn_only)
        else:
            torch._C._set_deterministic_algorithms(mode, warn_only=warn_only)

    torch.use_deterministic_algorithms = use_deterministic_algorithms


class ReferenceCode:
    """Several take turns in one process, each with its own flags and the files beside it."""

    def __init__(self, problem: Problem, device: Device, options: Options) -> None:
        self.problem, self.device, self.options = problem, device, options
        self.path = problem.path
        self._default_flags = flags.read_flags()
        self.flags: flags.Flags = {}
        self._modules: dict[str, ModuleType] = {}
        self._hidden_modules: dict[str, ModuleType] = {}
        self.files: set[str] = set()  # of its modules
        self._read_in_place: dict[str, Stamp] = {}
        self._search_path, self._own_search_path = list(sys.path), list(sys.path)
        self._known_modules = set(sys.modules)
        self._first_variables = set(os.environ)
        self._empty_variables: list[str] = []

    def load(self, first_modules: Set[str] = frozenset()) -> None:
        """`first_modules` are those that the process had before any reference."""
        files = map(Path, view.files if (view := active_view()) else ())
        beside = {f.stem for f in files if f.parent == self.path.parent and f.suffix == ".py"}
        self._hide(beside - first_modules)
        with self.running("importing it", self.options.build_timeout):
            self.problem.import_reference(self.options)
        self.constructor_arguments = self.constructor_arguments_for(OWN_SIZES)
        self.flags = flags.changed_flags(self._default_flags)

    def constructor_arguments_for(self, sizes: Sizes) -> list[Any]:
        with self.running(self.problem.terms.constructor_arguments):
            seed_everything(self.options.seed)
            return self.problem.constructor_arguments(sizes)

    def is_current(self) -> bool:
        return all(stamp_of(path) == stamp for path, stamp in self._read_in_place.items())

    def resume(self, options: Options) -> None:
        self.options = options
        self._hide(self._modules.keys())
        sys.modules.update(self._modules)
        sys.path[:] = self._own_search_path
        if view := active_view():
            for path in self._read_in_place:
                view.note_read(path)
        flags.set_flags(self.flags)
        os.environ.update(dict.fromkeys(self._empty_variables, ""))

    def _hide(self, names: Set[str]) -> None:
        """A library that another reference has imported must not stand in for this one's file."""
        self._hidden_modules = {name: sys.modules.pop(name) for name in names & set(sys.modules)}
        self._known_modules = set(sys.modules)

    def suspend(self) -> None:
        for name in set(sys.modules) - self._known_modules:
            if files := set(files_of(sys.modules[name])):
                self._modules[name] = sys.modules.pop(name)
                self.files |= files
        sys.modules.update(self._hidden_modules)
        if view := active_view():
            self._read_in_place.update(view.read_in_place)
        self._own_search_path, sys.path[:] = list(sys.path), self._search_path
        self.flags = flags.changed_flags(self._default_flags)
        flags.set_flags(self._default_flags)
        # Code that puts back a variable which was not set leaves it empty. That is no lasting mark.
        added = set(os.environ) - self._first_variables
        self._empty_variables = [name for name in added if not os.environ[name]]
        for name in self._empty_variables:
            del os.environ[name]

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
