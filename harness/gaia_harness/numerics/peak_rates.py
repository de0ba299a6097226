"""The most bytes and operations that a card can manage in a second."""

import ctypes
from dataclasses import dataclass
from enum import Enum

from ..common.device import call_driver


class Arithmetic(Enum):
    """The units that a product can run on. A value is the speed against 16-bit tensor cores."""

    PLAIN = 0.0  # no tensor cores
    TF32 = 0.5
    SIXTEEN_BIT = 1.0
    EIGHT_BIT = 2.0
    FOUR_BIT = 4.0


# Operations in a cycle of one multiprocessor, by compute capability: in float32, and in dense
# 16-bit products. No card does more in float64 than in float32.
_OPERATIONS = {
    (7, 0): (128, 1024),
    (7, 5): (128, 1024),
    (8, 0): (128, 2048),
    (8, 6): (256, 1024),
    (8, 9): (256, 1024),
    (9, 0): (256, 4096),
    (10, 0): (256, 8192),
    (12, 0): (256, 1024),
}
_ATTRIBUTES = {
    "major": 75,
    "minor": 76,
    "multiprocessors": 16,
    "kilohertz": 13,
    "memory_kilohertz": 36,
    "bus_bits": 37,
}


@dataclass(frozen=True)
class Card:
    major: int
    minor: int
    multiprocessors: int
    kilohertz: int  # at its fastest
    memory_kilohertz: int
    bus_bits: int

    @classmethod
    def first_visible(cls) -> "Card":
        values = {name: ctypes.c_int() for name in _ATTRIBUTES}
        for name, attribute in _ATTRIBUTES.items():
            call_driver("cuDeviceGetAttribute", ctypes.byref(values[name]), attribute, 0)
        return cls(**{name: value.value for name, value in values.items()})

    @property
    def bytes_a_second(self) -> float:
        """Data moves on both edges of the clock."""
        return 2 * 1000 * self.memory_kilohertz * self.bus_bits / 8

    def operations_a_second(self, arithmetic: Arithmetic) -> float | None:
        if (known := _OPERATIONS.get((self.major, self.minor))) is None:
            return None
        plain, sixteen_bit = known
        a_cycle = max(plain, sixteen_bit * arithmetic.value)
        return a_cycle * self.multiprocessors * 1000 * self.kilohertz
