"""Recognising the reference's weights among a candidate's, under any names."""

import math
from dataclasses import dataclass, field

from ..common.weights import Fingerprint, NewValues, WeightSource
from ..reference.trained import is_trained, trained_values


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


def repacked_parameters(reference: list[Fingerprint], candidate: list[Fingerprint]) -> list[str]:
    """Parameters without a match, where the candidate has others that may hold them."""
    matched = match_weights(reference, candidate)
    missing = [entry for entry in reference if entry.is_parameter and entry.name not in matched]
    strays = [c for c in candidate if c.is_parameter and c.name not in matched.values()]
    room = sum(math.prod(stray.shape) for stray in strays)
    return [entry.name for entry in missing if math.prod(entry.shape) <= room]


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


@dataclass(frozen=True)
class Link:
    """Sources of the reference and of the candidate that get the same new values."""

    ours: list[WeightSource]
    theirs: list[WeightSource]
    is_certain: bool  # The candidate has no other that could be meant.

    @property
    def names(self) -> list[str]:
        return [_label(source) for source in self.ours]


@dataclass
class SourceMatch:
    # One to one: by name, or else in the order of their creation.
    pairs: list[Link] = field(default_factory=list)
    # The same without that guess: sources that could stand for each other are in one link.
    groups: list[Link] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)


def _label(source: WeightSource) -> str:
    return source.names[0] if source.names else f"a layer's {source.attribute}"


def _likeness(source: WeightSource) -> tuple[int, str]:
    # Three digits, so that the type in which a constant was made does not count.
    return math.prod(source.shape), f"{source.level + 0.0:.2e}"


def match_sources(reference: list[WeightSource], candidate: list[WeightSource]) -> SourceMatch:
    """Links those that training would change to the candidate's of the same size and value."""
    match = SourceMatch()
    for likeness in dict.fromkeys(_likeness(source) for source in reference if is_trained(source)):
        ours, theirs = (
            [s for s in side if _likeness(s) == likeness] for side in (reference, candidate)
        )
        named = _take_namesakes(ours, theirs)
        ours = [source for source in ours if is_trained(source)]
        guessed = _in_order(ours, theirs)
        pairs = [(own, other) for own, other in (*named, *guessed) if is_trained(own)]
        reached = [own for own, _ in pairs]
        match.unreached += [_label(source) for source in ours if source not in reached]
        links = [Link([own], [other], is_certain=not theirs) for own, other in pairs]
        match.pairs += links
        if theirs and pairs:
            namesakes = [other for own, other in named if is_trained(own)]
            kinds = [sorted((s.attribute, s.shape) for s in side) for side in (ours, theirs)]
            # The same layers under other names.
            links = [Link(reached, [*namesakes, *theirs], is_certain=kinds[0] == kinds[1])]
        match.groups += links
    return match


def _take_namesakes(
    ours: list[WeightSource], theirs: list[WeightSource]
) -> list[tuple[WeightSource, WeightSource]]:
    """Removes them from both lists."""
    by_name = {name: source for source in theirs for name in source.names}
    pairs = []
    for own in list(ours):
        other = next((by_name[name] for name in own.names if name in by_name), None)
        if other and other.shape == own.shape and other in theirs:
            pairs.append((own, other))
            ours.remove(own)
            theirs.remove(other)
    return pairs


def _in_order(
    ours: list[WeightSource], theirs: list[WeightSource]
) -> list[tuple[WeightSource, WeightSource]]:
    """Parameters go with parameters. Where the candidate has too few, none is known."""
    if len(ours) == len(theirs):
        own, other = (sorted(side, key=lambda s: not s.is_trainable) for side in (ours, theirs))
        return list(zip(own, other, strict=True))
    pairs: list[tuple[WeightSource, WeightSource]] = []
    for is_trainable in (True, False):
        own, other = (
            [s for s in side if s.is_trainable == is_trainable and is_trained(s)]
            for side in (ours, theirs)
        )
        if len(own) <= len(other):
            pairs += zip(own, other, strict=False)
    return pairs


def changes_for(links: list[Link], seed: int) -> tuple[dict[int, NewValues], dict[int, NewValues]]:
    """For the reference and for the candidate. A link's values do not depend on the other links."""
    ours: dict[int, NewValues] = {}
    theirs: dict[int, NewValues] = {}
    for link in links:
        values = trained_values(link.ours[0], seed)
        ours.update((source.number, values) for source in link.ours)
        theirs.update((source.number, values) for source in link.theirs)
    return ours, theirs
