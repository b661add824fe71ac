"""What the engine says each second."""

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    """Why a reading has a number, or has none."""

    OK = "ok"
    DEGRADED = "degraded"
    BASELINE = "baseline"
    SETTLING = "settling"
    NO_DATA = "no_data"
    PROBE_OFF = "probe_off"
    SATURATED = "saturated"
    MOTION = "motion"
    UNSTABLE = "unstable"
    WITHHELD = "withheld"
    # LSL sends a status as its place in this list, so new ones go last.
    NO_PULSE = "no_pulse"
    DARK_WAVELENGTH = "dark_wavelength"
    LOOPING = "looping"

    @property
    def reason(self) -> str:
        """The status in a clinician's words."""
        return _REASONS[self]


_REASONS = {
    Status.OK: "Good signal",
    Status.DEGRADED: "Some channels lost",
    Status.BASELINE: "Learning the baseline",
    Status.SETTLING: "Waiting for clean signal",
    Status.NO_DATA: "No data",
    Status.PROBE_OFF: "Probe off",
    Status.SATURATED: "Detectors saturated",
    Status.MOTION: "Motion",
    Status.UNSTABLE: "Large circulatory change",
    Status.WITHHELD: "Withheld",
    Status.NO_PULSE: "No pulse",
    Status.DARK_WAVELENGTH: "Dark wavelength",
    Status.LOOPING: "Repeating data",
}


class Reading(NamedTuple):
    """One second's result. It has a probability only if `status` is `ok` or `degraded`."""

    time_s: float
    """The window's end: a whole number of seconds after the first sample, from 1."""
    probability: float | None
    status: Status
    low: float | None = None
    high: float | None = None
    """`low` to `high` is the probability's 90% credible interval."""
    quality: float = 0.0
    """The monitored long pairs' mean grade, from 0 (all dead) to 1."""
    pulse_bpm: float | None = None
    alert: bool = False
    """Whether the pain alert's condition holds. Never true while the alert is unarmed."""
    detail: str = ""
    """What the number is withheld for, such as `vasopressor`."""
    limit: float = 1.0
    armed: bool = False
    """The alert limit, and whether the pain alert was armed, as they held in this second."""
