"""Whether a reference can tell a candidate that computes from one that does not."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .cases import Case
from .expectation import Expectation
from .model import Outputs

_FAMILIES = ("seed", "rescaled")
# An average of many outputs lies at 0.71 of a stale one's distance.
_SHARE_OF_STALE_DISTANCE = 0.5

Expect = Callable[[str], Expectation]


@dataclass(frozen=True)
class Strength:
    timed_family: str = "seed"  # the kind of inputs that the timed calls get
    weakness: str = ""
    # Where only the reference's own rounding would let a stale output pass: how far off one is.
    stale_distances: dict[str, float] = field(default_factory=dict)

    def could_be_stale(self, expectation: Expectation, actual: dict[str, Tensor]) -> bool:
        """For outputs within the bounds: whether they are hardly nearer than a stale one."""
        if not expectation.case.name.startswith(self.timed_family) or not self.stale_distances:
            return False
        return all(
            expectation.bound(path).distance(actual[path]) > _SHARE_OF_STALE_DISTANCE * distance
            for path, distance in self.stale_distances.items()
        )


def _telling(outputs: Outputs) -> dict[str, Tensor]:
    """The tensors that a candidate cannot leave out."""
    returned = {path: t for path, t in outputs.tensors.items() if path in outputs.forms}
    return returned or outputs.tensors


def stale_outputs(expect: Expect, expectation: Expectation) -> dict[str, Tensor] | None:
    """The outputs for the next seed's inputs, if they have the same form."""
    family, _, seed = expectation.case.name.rpartition("-")
    other = expect(f"{family}-{int(seed) + 1}")
    outputs = other.outputs
    if other.reference.is_random:
        # With the same random numbers, only what the inputs change counts.
        other.case.seed = expectation.case.seed
        outputs = other.reference.run(other.case)
    return _telling(outputs) if outputs.forms == expectation.outputs.forms else None


def tells_apart(expectation: Expectation, usual: Case) -> bool:
    """Whether on this input both zeros and the result for the usual input would fail."""
    usual.seed = expectation.case.seed  # With the same random numbers.
    stale = expectation.reference.run(usual)
    if stale.forms != expectation.outputs.forms:
        return True
    zeros = {path: torch.zeros_like(t) for path, t in _telling(expectation.outputs).items()}
    both_fail = all(expectation.judge(tensors) for tensors in (_telling(stale), zeros))
    return both_fail and not expectation.is_ill_conditioned()


def _assess(expect: Expect, family: str, seed: int) -> Strength:
    expectation = expect(f"{family}-{seed}")
    noises = expectation.tolerances.noises
    zeros = {path: torch.zeros_like(t) for path, t in _telling(expectation.outputs).items()}
    if not expectation.judge_quickly(zeros, noises):
        return Strength(weakness="zeros would pass as its result")
    del zeros
    stale = stale_outputs(expect, expectation)
    if stale is None or expectation.judge_quickly(stale, noises):
        return Strength(family)
    distances = {
        path: distance
        for path, tensor in stale.items()
        if (distance := expectation.bound(path).distance(tensor)) > expectation.bound(path).relative
    }
    if distances and expectation.tolerances.are_derived:
        return Strength(family, stale_distances=distances)
    return Strength(weakness="its result for one input would pass as its result for another")


def find_strength(expect: Expect, seed: int) -> Strength:
    """Keeps to the reference's own inputs, unless rescaled ones tell more."""
    found = []
    for family in _FAMILIES:
        found.append(_assess(expect, family, seed))
        if not found[-1].weakness and not found[-1].stale_distances:
            return found[-1]
    return next((strength for strength in found if not strength.weakness), found[0])
