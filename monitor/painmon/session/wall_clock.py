"""Between a case's sample time and the time of day.

A device may run up to 1% off its declared rate, which is a minute in two hours, so the sender's
stamps set the pace. And each resumption starts from the wall clock afresh.
"""

import math
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from painmon.session.reader import Session
from painmon.session.records import Gap, Opening

_KNOT_EVERY_S = 600
_MOST_DRIFT = 0.02
"""Stamps that part from sample time faster than this have jumped, or belong to a replay."""
_JUMP_S = 10.0
"""Two computers' clocks drift apart by less than this in a day."""


class WallClock:
    """Converts both ways. Outside the case, a second is a second."""

    def __init__(self, session: Session) -> None:
        self.zone = session.started_at.tzinfo
        time_s, unix_s = np.array(list(_knots(session)) or [(0, session.started_at.timestamp())]).T
        # A sender whose clock was set forward leaves a gap that never was. The monitor's own clock,
        # which is also known at the last sample, then falls behind by no more than that gap.
        ahead_s = unix_s[-1] - session.tally.saved_at.timestamp()
        resumed_s = session.entries(Opening)[-1].time_s
        gaps = (gap for gap in session.entries(Gap) if gap.start_s >= resumed_s)
        gap = max(gaps, key=lambda gap: gap.stop_s - gap.start_s, default=Gap(0, 0))
        if _JUMP_S < ahead_s < gap.stop_s - gap.start_s + _JUMP_S:
            unix_s[time_s >= gap.stop_s] -= min(ahead_s, gap.stop_s - gap.start_s - 0.001)
        # A clock that was set back during a pause must not make time run backwards.
        kept = unix_s > np.maximum.accumulate(np.concatenate([[-math.inf], unix_s[:-1]]))
        self._time_s, self._unix_s = time_s[kept], unix_s[kept]

    def unix_s(self, time_s: ArrayLike) -> NDArray[np.float64]:
        at_s = np.asarray(time_s, float)
        return np.asarray(at_s + np.interp(at_s, self._time_s, self._unix_s - self._time_s))

    def time_s(self, unix_s: ArrayLike) -> NDArray[np.float64]:
        at_s = np.asarray(unix_s, float)
        return np.asarray(at_s + np.interp(at_s, self._unix_s, self._time_s - self._unix_s))

    def at(self, time_s: float) -> datetime:
        """Return the date and time, at the offset from UTC with which the case began."""
        return datetime.fromtimestamp(float(self.unix_s(time_s)), self.zone)


def _knots(session: Session) -> Iterator[tuple[float, float]]:
    """Yield the sample time and the Unix time of samples throughout the case."""
    openings = session.entries(Opening)
    edges_s = [at_s for gap in session.entries(Gap) for at_s in (gap.start_s, gap.stop_s)]
    edges_s.append(session.tally.last_sample_s)
    ends_s = [*(later.time_s for later in openings[1:]), session.duration_s]
    for opening, end_s in zip(openings, ends_s, strict=True):
        regular_s = np.arange(opening.time_s, end_s, _KNOT_EVERY_S).tolist()
        wanted_s = {*regular_s, *(at_s for at_s in edges_s if opening.time_s <= at_s < end_s)}
        found = (_first_sample(session, at_s, end_s) for at_s in wanted_s)
        samples = sorted(dict(sample for sample in found if sample).items())
        if not samples:
            continue
        unix_s = opening.at.timestamp()
        yield samples[0][0], unix_s
        for (before_s, before_stamp_s), (time_s, stamp_s) in pairwise(samples):
            step_s, stamped_s = time_s - before_s, stamp_s - before_stamp_s
            unix_s += stamped_s if abs(stamped_s - step_s) < _MOST_DRIFT * step_s else step_s
            yield time_s, unix_s


def _first_sample(session: Session, start_s: float, stop_s: float) -> tuple[float, float] | None:
    """Return the sample time and the sender's stamp of the first sample in a range."""
    for chunk in session.chunks(start_s, stop_s, most_rows=1):
        return float(chunk.time_s[0]), math.nan if chunk.stamp_s is None else chunk.stamp_s[0]
    return None
