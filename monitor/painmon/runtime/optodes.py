"""Signal quality per optode, since a hand reseats an optode and not a channel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Optode:
    """A source or detector of the monitored pairs."""

    name: str
    """Such as `S1` or `D3`."""
    is_source: bool
    right_mm: float
    """Towards the patient's right."""
    up_mm: float
    side: str
    """The patient's `left`, `right` or `middle`."""
    coupling: float
    pulse: float
    grade: float
    """From 0 (dead) to 1."""
    reseat: bool
