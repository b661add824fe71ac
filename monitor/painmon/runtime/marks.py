"""Events that the user marks, and how long some of them withhold the number."""

from dataclasses import dataclass

ONE_TOUCH = ("incision", "intubation", "opioid", "vasopressor", "dye", "table tilt")
NOTE = "note"
"""The label of a free-text event."""
WITHHOLD_S = {"vasopressor": 600.0, "dye": 1800.0, "table tilt": 180.0}


@dataclass(frozen=True)
class MarkedEvent:
    """An event on the trend: marked by the user, prompted by calibration, or an LSL marker."""

    key: int
    time_s: float
    label: str
    note: str = ""
    withhold_s: float = 0.0
    """The number is withheld until this long after `time_s`."""
    editable: bool = True
