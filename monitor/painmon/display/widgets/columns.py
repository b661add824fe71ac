"""A trend of any length, cut down to the columns that a plot has room for."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from painmon.engine.trend import Trend

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Columns:
    """Each column keeps its highest value, so no response is lost however long the case."""

    step_s: int
    edges_s: Floats
    """One more than there are columns."""
    value: Floats
    low: Floats
    high: Floats
    alert: Flags
    gap: Flags
    """Whether most of the column has no value."""
    status: NDArray[np.uint8]
    limit: Floats
    armed: Flags
    """Whether the pain alert was armed for all of the column."""


def columns(trend: Trend, values: Floats, start_s: float, end_s: float, most: int) -> Columns:
    """At most `most` + 1 columns of `values`, one of the trend's arrays."""
    step = max(math.ceil((end_s - start_s) / most), 1)
    # Columns keep to multiples of the step, or the picture would shimmer as it scrolls.
    first = min(max(int(start_s) // step * step - trend.first_s, 0), len(trend))
    part = slice(first, max(first, min(int(end_s) - trend.first_s + 1, len(trend))))
    time_s = np.arange(part.start, part.stop) + trend.first_s
    starts = np.flatnonzero((time_s % step == 0) | (time_s == first + trend.first_s))
    edges = np.append(starts, len(time_s))
    missing = np.add.reduceat(np.isnan(values[part]), starts)
    return Columns(
        step,
        edges + (first + trend.first_s - 0.5),
        np.fmax.reduceat(values[part], starts),
        np.fmin.reduceat(trend.low[part], starts),
        np.fmax.reduceat(trend.high[part], starts),
        np.logical_or.reduceat(trend.alert[part], starts),
        2 * missing > np.diff(edges),
        trend.status[part][starts],
        trend.limit[part][starts],
        np.logical_and.reduceat(trend.armed[part], starts),
    )


def runs(flags: Flags) -> list[tuple[int, int]]:
    """The start and the end (exclusive) of each run of true values."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))
