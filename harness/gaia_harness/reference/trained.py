"""The weights that training would move away from their initial values, and where to."""

import math
import re

from ..common.weights import NewValues, WeightSource

TRAINED_CASE = "trained"
# Other buffers are masks, tables and state.
_NORM_BUFFER = re.compile(r"(^|_)(mean|var|variance|weight|bias|gamma|beta)$")
_SMALL = 0.02
_SEEDS = 0x7EA10000


def is_trained(source: WeightSource) -> bool:
    is_of_norm = source.level in (0, 1) and _NORM_BUFFER.search(source.attribute)
    return source.is_trainable or bool(is_of_norm)


def trained_values(source: WeightSource, seed: int) -> NewValues:
    """They keep the initial value's sign, and stay below 1 if it does: a variance or a decay."""
    seed += _SEEDS + source.number
    level, is_single = source.level, math.prod(source.shape) == 1
    sizes = [size for size in source.shape if size > 1]
    if abs(level) >= _SMALL:
        # A single value must not land beside the old one by chance.
        most = 0.8 if is_single else 1.5 if abs(level) >= 1 else 1.0
        return NewValues(seed, *sorted((0.5 * level, most * level)))
    if len(sizes) > 1 and not level:
        reach = 1 / math.sqrt(math.prod(sizes[1:]))
        return NewValues(seed, -reach, reach)
    if level or is_single:
        return NewValues(seed, *sorted(math.copysign(size, level or 1) for size in (0.1, 0.5)))
    return NewValues(seed, -0.25, 0.25)
