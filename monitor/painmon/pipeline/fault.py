"""What can be wrong with a pair during one second."""

from enum import IntEnum


class Fault(IntEnum):
    """In order of gravity: of two faults, the later one is reported."""

    NONE = 0
    MOTION = 1
    NO_PULSE = 2
    FLAT = 3
    SATURATED = 4
    INVALID = 5
    NO_DATA = 6

    @property
    def is_dead(self) -> bool:
        return self > Fault.MOTION
