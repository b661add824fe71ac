"""The large number: what is shown of a reading, and what is not."""

from dataclasses import dataclass

import numpy as np

from painmon.engine.reading import Reading, Status
from painmon.engine.trend import Trend

PEAK_S = 60


@dataclass(frozen=True)
class Number:
    """With no `probability` it is drawn as dashes, and `reason` says why."""

    reason: str
    status: Status = Status.NO_DATA
    probability: float | None = None
    low: float | None = None
    high: float | None = None
    peak: float | None = None
    peak_age_s: float = 0.0
    """The highest probability of the last minute, and how long ago that was."""
    quality: float = 0.0
    pulse_bpm: float | None = None


def number_of(reading: Reading | None, trend: Trend) -> Number:
    """What to show for a reading of `trend`, or before the first."""
    if reading is None:
        return Number(Status.BASELINE.reason, Status.BASELINE)
    peak, age_s = None, 0
    if reading.probability is not None:
        stop = int(reading.time_s) - trend.first_s + 1
        backwards = trend.probability[max(stop - PEAK_S, 0) : stop][::-1]
        age_s = int(np.nanargmax(backwards))
        peak = max(float(backwards[age_s]), reading.probability)
    reason = reading.status.reason + (f": {reading.detail}" if reading.detail else "")
    return Number(
        *(reason, reading.status, reading.probability, reading.low, reading.high),
        *(peak, age_s, reading.quality, reading.pulse_bpm),
    )
