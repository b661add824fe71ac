"""Where a montage's pairs lie on the forehead, in terms that carry over between probes."""

import numpy as np

from painmon.pipeline.arrays import Floats, Integers
from painmon_devices.probe import Montage

_LEAST_SPREAD_MM = 10.0


def flatten(montage: Montage) -> Floats:
    """(pair, 2) midpoints in mm from the long pairs' centre: to the patient's right, and upward."""
    points = np.array([pair.midpoint_mm for pair in montage.pairs])
    is_long = np.array([not pair.is_short for pair in montage.pairs])
    points -= points[is_long].mean(0)
    # A flat drawing has its height in y. On a head, y points forward and the height is z.
    upward = points[:, 2] if np.ptp(points[:, 2]) > 1 else points[:, 1]
    return np.column_stack([points[:, 0] * (1 if montage.left_is_negative_x else -1), upward])


def patterns(montage: Montage) -> Floats:
    """(pair, 4) cortical patterns: whole, right against left, top against bottom, sides against
    middle. The last three average 0 over the long pairs, and all are 0 in short pairs."""
    is_long = np.array([not pair.is_short for pair in montage.pairs])
    points = flatten(montage)[is_long]
    x, y = (points / np.maximum(points.std(0), _LEAST_SPREAD_MM)).T
    result = np.zeros((len(is_long), 4))
    result[is_long] = np.column_stack([np.ones_like(x), x, y, x**2 - np.mean(x**2)])
    return result


def by_place(montage: Montage) -> Integers:
    """The pairs from left to right, in an order that owes nothing to the optodes' numbers."""
    places = [(*p.source_mm, p.detector_mm[0], -p.detector_mm[1]) for p in montage.pairs]
    return np.asarray(np.lexsort(np.round(places, 2).T[::-1]))


def neighbourhoods(points_mm: Floats, most: int) -> Integers:
    """Number each point's neighbourhood, by halving the largest until there are `most`."""
    if len(points_mm) <= most:
        return np.arange(len(points_mm))
    group = np.zeros(len(points_mm), np.int64)
    for new in range(1, most):
        members = np.flatnonzero(group == np.bincount(group).argmax())
        along = points_mm[members, np.ptp(points_mm[members], axis=0).argmax()]
        group[members[np.argsort(along, kind="stable")[len(members) // 2 :]]] = new
    return group
