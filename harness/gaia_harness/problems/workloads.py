"""The sets of sizes at which a problem is judged, and `--workload`, which picks some."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..common.errors import UsageError
from ..common.result import listing


@dataclass(frozen=True)
class Workload:
    name: str = ""  # empty where the format has only one
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_timed: bool = True

    @property
    def settings(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.parameters.items()]

    @property
    def description(self) -> str:
        return ", ".join(self.settings)

    @property
    def title(self) -> str:
        details = f" ({self.description})" if self.parameters else ""
        return f"workload {self.name}{details}" if self.name else ""

    @property
    def place(self) -> str:
        """Ends a message about it."""
        return f", in {self.title}" if self.name else ""


def _matching(workloads: Sequence[Workload], selector: str) -> list[Workload]:
    if named := [workload for workload in workloads if workload.name == selector]:
        return named
    if "=" in selector:
        wanted = {setting.strip() for setting in selector.split(",")}
        return [workload for workload in workloads if wanted <= set(workload.settings)]
    return [workload for workload in workloads if workload.name.startswith(selector)]


def choose_workloads(workloads: Sequence[Workload], selectors: Sequence[str]) -> list[Workload]:
    """The timed ones come first, as `torch.compile` and autotuners fit the first sizes they meet.

    Where none of them is a timed one, all are timed.
    """
    names: set[str] = set()
    for selector in selectors:
        if not workloads[0].name:
            raise UsageError(f"--workload {selector}: this problem has only one workload")
        if not selector or not (found := _matching(workloads, selector)):
            known = listing([f"{each.name} ({each.description})" for each in workloads], 20)
            raise UsageError(f"--workload {selector} matches none of {known}")
        names.update(workload.name for workload in found)
    chosen = [workload for workload in workloads if not selectors or workload.name in names]
    if any(workload.is_timed for workload in chosen):
        return sorted(chosen, key=lambda workload: not workload.is_timed)
    return [Workload(workload.name, workload.parameters) for workload in chosen]
