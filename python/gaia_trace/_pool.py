"""Judges that stay warm, for a loop that has many candidates."""

from __future__ import annotations

import asyncio
import dataclasses
import itertools
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from ._batch import Batch
from ._options import GateOptions, PathArgument, option_words
from .report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CANDIDATE_ENDINGS = (".py", ".cu", ".cpp", ".cc", ".cxx", ".c", ".json")


@dataclasses.dataclass(frozen=True)
class Source:
    """Text that is never taken for a path. The ending of `name` tells its language."""

    text: str
    name: str | None = None


Model = PathArgument | Source


class ReportFuture(Future[Report]):
    """A `concurrent.futures.Future` that can also be awaited."""

    def __await__(self) -> Generator[Any, None, Report]:
        return asyncio.wrap_future(self).__await__()


class Pool:
    """Judges candidates as `gate` does, several at a time. Any thread may use it.

    `ray` is the address of a Ray cluster, or "local". The other options are those of `gate`, with
    `output` naming a folder. Those that may differ between candidates are defaults for `submit`.
    """

    def __init__(
        self,
        gpus: str | Sequence[int | str] | None = None,
        *,
        ray: str | None = None,
        cwd: PathArgument | None = None,
        env: Mapping[str, str] | None = None,
        **options: object,
    ) -> None:
        if isinstance(gpus, int):
            raise TypeError(f"gpus lists GPUs, and is no count: write [{gpus}] or range({gpus})")
        if gpus is not None and len(gpus) == 0:
            raise ValueError("gpus is empty")
        python = options.get("python") or sys.executable
        words = option_words({**options, "python": python, "gpus": gpus, "ray": ray})
        self._cwd = os.path.abspath(cwd) if cwd else ""
        self._batch = Batch(words, cwd, env)

    def submit(
        self, problem: Model, candidate: Model, **options: Unpack[GateOptions]
    ) -> ReportFuture:
        """Returns once the files have been taken, so that they may be rewritten.

        A `str` is source text, unless it is one line that, for a candidate, ends as a file's name.
        """
        if graph := options.get("emit_graph"):
            options["emit_graph"] = self._absolute(graph)
        entry = {
            "reference": self._manifest_form(problem, endings=("",)),
            "candidate": self._manifest_form(candidate, _CANDIDATE_ENDINGS),
            "options": {name: value for name, value in options.items() if value is not None},
        }
        future = ReportFuture()
        future.set_running_or_notify_cancel()
        self._batch.send(entry, future)
        return future

    def map(
        self,
        problems: Model | Iterable[Model],
        candidates: Iterable[Model],
        **options: Unpack[GateOptions],
    ) -> Iterator[Report]:
        """Submits them all, and gives the reports in order. One problem serves every candidate."""
        if isinstance(candidates, str | os.PathLike | Source):
            raise TypeError("map takes several candidates; for one, call submit")
        if isinstance(problems, str | os.PathLike | Source):
            pairs = list(zip(itertools.repeat(problems), candidates))
        else:
            pairs = list(zip(problems, candidates, strict=True))
        futures = [self.submit(*pair, **options) for pair in pairs]
        return (future.result() for future in futures)

    def close(self, wait: bool = True) -> None:
        """Ends every process of the pool. Without `wait`, unfinished futures get a ToolError."""
        self._batch.close(wait)

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(wait=kind is None)

    def _absolute(self, path: PathArgument) -> str:
        """The caller may have changed its folder since the tool started."""
        return os.path.abspath(os.path.join(self._cwd, path))

    def _manifest_form(self, model: Model, endings: tuple[str, ...]) -> object:
        if isinstance(model, str) and ("\n" in model or not model.endswith(endings)):
            model = Source(model)
        if not isinstance(model, Source):
            return self._absolute(model)
        # A model's output may end within a character.
        form = {"text": model.text.encode(errors="replace").decode()}
        return form if model.name is None else form | {"name": model.name}
