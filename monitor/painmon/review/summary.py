"""What a case came to: its trend as arrays, its episodes, and how long each alert lasted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from painmon.engine.controls import Withhold
from painmon.engine.withholding import usual_withhold_s
from painmon.session.reader import Session
from painmon.session.records import Action, AlertChange, Setting, Shown
from painmon_devices.files.events import printable_event
from painmon_devices.labels import WITHHOLD_COLUMN
from painmon_devices.recording import Event, Times

CALIBRATING = "calibrating"
"""The setting that is true while a calibration gives its stimuli."""
EPISODE_BREAK_S = 10.0
"""Readings above the limit are one episode unless more than this separates them."""


@dataclass(frozen=True, eq=False)
class Trend:
    """A case's readings, one per second. A missing number is NaN."""

    time_s: Times
    probability: NDArray[np.float64]
    limit: NDArray[np.float64]
    pulse_bpm: NDArray[np.float64]
    alert: NDArray[np.bool_]
    armed: NDArray[np.bool_]
    reason: NDArray[np.str_]
    """The status in a clinician's words."""

    @classmethod
    def of(cls, shown: Sequence[Shown]) -> Self:
        """Gather readings into arrays."""
        readings = [each.reading for each in shown]
        return cls(
            np.array([reading.time_s for reading in readings], float),
            np.array([reading.probability for reading in readings], float),
            np.array([each.limit for each in shown], float),
            np.array([reading.pulse_bpm for reading in readings], float),
            np.array([reading.alert for reading in readings], bool),
            np.array([each.armed for each in shown], bool),
            np.array([reading.status.reason for reading in readings], str),
        )

    def between(self, start_s: float, stop_s: float) -> Self:
        """Return the readings from `start_s` up to, but not including, `stop_s`."""
        part = slice(*np.searchsorted(self.time_s, [start_s, stop_s]))
        return type(self)(*(values[part] for values in vars(self).values()))

    @property
    def valid(self) -> NDArray[np.bool_]:
        """Which seconds have a number."""
        return ~np.isnan(self.probability)


class Episode(NamedTuple):
    """A spell above the alert limit, from its first such reading to its last."""

    start_s: float
    duration_s: float
    peak: float
    alerted: bool


class AlertPeriod(NamedTuple):
    """One alert, from when it was raised. None means that it never happened."""

    kind: str
    text: str
    raised_s: float
    acknowledged_s: float | None = None
    cleared_s: float | None = None


def corrected_events(session: Session, notes: bool = True) -> tuple[Event, ...]:
    """Return a case's events for use outside it: printable, with any edited withholding time."""
    until_s = {c.key: c.until_s for _, c in session.controls() if isinstance(c, Withhold)}
    times_s = {(mark.event.onset_s, mark.event.label): mark.withhold_s for mark in session.marks()}
    for number, marker in enumerate(session.entries(Event), 1):
        if -number in until_s:  # markers have negative keys
            times_s[marker.onset_s, marker.label] = round(until_s[-number] - marker.onset_s, 3)
    events = []
    for event in session.events(notes):
        usual_s = usual_withhold_s(event.label)
        time_s = times_s.get((event.onset_s, event.label), usual_s)
        edited = {} if time_s == usual_s else {WITHHOLD_COLUMN: f"{time_s:g}"}
        events.append(printable_event(replace(event, columns={**event.columns, **edited})))
    return tuple(events)


def spells(time_s: Times, break_s: float = 1.0) -> list[tuple[float, float]]:
    """Return the first and last of each run of times that has no longer break in it."""
    firsts = time_s[np.diff(time_s, prepend=-np.inf) > break_s]
    lasts = time_s[np.diff(time_s, append=np.inf) > break_s]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def episodes(trend: Trend, settings: Sequence[Setting] = ()) -> list[Episode]:
    """Find the armed spells above the limit that held at the time, outside any calibration."""
    calibrating = np.zeros_like(trend.armed)
    for setting in settings:
        if setting.name == CALIBRATING:
            calibrating[trend.time_s >= setting.time_s] = bool(setting.value)
    above = (trend.probability > trend.limit) | (trend.alert & trend.valid)
    above &= trend.armed & ~calibrating
    found = []
    for first_s, last_s in spells(trend.time_s[above], EPISODE_BREAK_S):
        part = trend.between(first_s, last_s + 1)
        peak = float(np.nanmax(part.probability[part.armed]))
        found.append(Episode(first_s, last_s - first_s + 1, peak, bool(part.alert.any())))
    return found


def alert_periods(changes: Sequence[AlertChange]) -> list[AlertPeriod]:
    """Join each raising of an alert to its acknowledgement and its clearing, in either order."""
    periods: list[AlertPeriod] = []
    latest: dict[str, int] = {}
    for change in changes:
        if change.action is Action.RAISED:
            latest[change.kind] = len(periods)
            periods.append(AlertPeriod(change.kind, change.text, change.time_s))
        elif (index := latest.get(change.kind)) is not None:
            period = periods[index]
            if change.action is Action.ACKNOWLEDGED and period.acknowledged_s is None:
                periods[index] = period._replace(acknowledged_s=change.time_s)
            if change.action is Action.CLEARED and period.cleared_s is None:
                periods[index] = period._replace(cleared_s=change.time_s)
    return periods


def clock(time_s: float) -> str:
    """Write a time or a duration as h:mm:ss."""
    minutes, seconds = divmod(round(abs(time_s)), 60)
    return f"{'-' if time_s < -0.5 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
