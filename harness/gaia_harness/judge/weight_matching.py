"""Recognising the reference's weights among a candidate's, under any names."""

import math

from ..common.weights import Fingerprint


def _same_size(first: Fingerprint, second: Fingerprint) -> bool:
    return math.prod(first.shape) == math.prod(second.shape)


def same_values(first: Fingerprint, second: Fingerprint) -> bool:
    slack = 1e-9 * first.magnitude
    gaps = (first.total - second.total, first.magnitude - second.magnitude)
    sums_agree = all(abs(gap) <= slack for gap in gaps)
    return sums_agree and _same_size(first, second)


def match_weights(reference: list[Fingerprint], candidate: list[Fingerprint]) -> dict[str, str]:
    """The candidate's name for each weight: the same name, or else the same values, in order."""
    unused = {entry.name: entry for entry in candidate}
    matched = {}
    for entry in reference:
        if entry.name in unused and unused[entry.name].shape == entry.shape:
            matched[entry.name] = unused.pop(entry.name).name
    for entry in reference:
        if entry.name in matched:
            continue
        twins = [name for name, other in unused.items() if same_values(entry, other)]
        twins = [name for name in twins if _squeezed(unused[name]) == _squeezed(entry)]
        # A norm's weight and its running variance both start as ones.
        twins.sort(key=lambda name: unused[name].is_parameter != entry.is_parameter)
        if twins:
            matched[entry.name] = unused.pop(twins[0]).name
    return matched


def _squeezed(entry: Fingerprint) -> list[int]:
    return [size for size in entry.shape if size != 1]


def differing_weights(reference: list[Fingerprint], candidate: list[Fingerprint]) -> list[str]:
    """Parameters that the candidate seems to have, by name or by size, with other values."""
    by_name = {entry.name: entry for entry in candidate}
    strays = [c for c in candidate if not any(same_values(r, c) for r in reference)]

    def differs(entry: Fingerprint) -> bool:
        namesake = by_name.get(entry.name)
        if namesake and _same_size(entry, namesake):
            return not same_values(entry, namesake)
        if any(same_values(entry, other) for other in candidate):
            return False
        return any(stray.is_parameter and _same_size(entry, stray) for stray in strays)

    return [entry.name for entry in reference if entry.is_parameter and differs(entry)]


def neglected_buffers(
    initial: list[Fingerprint], reference: list[Fingerprint], candidate: list[Fingerprint]
) -> list[str]:
    """Buffers that the reference has updated, and that the candidate holds as they began."""
    now, theirs = ({entry.name: entry for entry in model} for model in (reference, candidate))
    matched = match_weights(initial, candidate)
    return [
        entry.name
        for entry in initial
        if entry.name in matched.keys() & now.keys()
        and not same_values(entry, now[entry.name])
        and same_values(entry, theirs[matched[entry.name]])
    ]
