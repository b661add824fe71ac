"""The `bedside` recipe's inputs: each neighbourhood's change in HbO and HbR over one second.

Changes have no offset, so nothing before the last few seconds matters to them. They are cleaned
against the noise model: an input that was held through a fault takes its expected value, and a
second far outside the noise is drawn in towards what was predicted. Delay: 0.25 s.
"""

import math

import numpy as np
from numba import njit

from painmon.pipeline.layout import by_place, flatten, neighbourhoods, patterns
from painmon.pipeline.recipes.bedside.noise import LAGS, Whitener
from painmon_devices.probe import Montage
from painmon_models.arrays import Flags, Floats, Integers

_MOST_LONG, _MOST_SHORT = 12, 4  # larger probes are pooled into this many neighbourhoods
_OUTLIER = 4.0  # times a second's usual whitened power


class Inputs:
    """The last `kept_s` seconds. Input 2n is neighbourhood n's HbO, and 2n + 1 its HbR."""

    def __init__(self, montage: Montage, kept_s: int) -> None:
        is_short = np.array([pair.is_short for pair in montage.pairs])
        points, self._group = flatten(montage), np.full(len(is_short), -1)
        order = by_place(montage)
        for short, most in ((True, _MOST_SHORT), (False, _MOST_LONG)):
            kind = order[is_short[order] == short]
            self._group[kind] = self._group.max() + 1 + neighbourhoods(points[kind], most)
        members = np.eye(self._group.max() + 1)[self._group]
        self.patterns: Floats = (members / members.sum(0)).T @ patterns(montage)
        """(neighbourhood, pattern)"""
        self.count = 2 * len(self.patterns)
        self.history = np.zeros((kept_s, self.count))
        self.present = np.zeros((kept_s, self.count), np.bool_)
        """Whether each entry of `history` was measured or could be predicted."""
        self.usable = np.zeros(self.count, np.bool_)
        """Which inputs have a pair that the window can use."""
        self.calm_s = kept_s
        """Since the last second that was far outside the noise."""
        self._level = np.full((len(is_short), 2), np.nan)

    def step(
        self, haemoglobin_um: Floats, weight: Floats, trusted: Flags, noise: Whitener, scale: float
    ) -> bool:
        """Add a second, and tell if `usable` changed. `scale` multiplies the noise's power."""
        changed = _pool(
            haemoglobin_um,
            weight,
            trusted,
            self._group,
            self._level,
            self.history,
            self.present,
            self.usable,
        )
        outlying = _clean(
            self.history, self.present, noise.used, noise.residual, noise.precision, scale
        )
        self.calm_s = 0 if outlying else self.calm_s + 1
        return changed


@njit(cache=True, nogil=True, error_model="numpy")
def _pool(
    haemoglobin_um: Floats,
    weight: Floats,
    trusted: Flags,
    group: Integers,
    level: Floats,
    history: Floats,
    present: Flags,
    usable: Flags,
) -> bool:
    for t in range(len(history) - 1):
        for i in range(len(usable)):
            history[t, i], present[t, i] = history[t + 1, i], present[t + 1, i]
    sums = np.zeros((3, len(usable)))
    change, measured, offered = sums[0], sums[1], sums[2]
    for pair in range(len(group)):
        for kind in range(2):
            i = 2 * group[pair] + kind
            # The mean of both halves has a null at 1 Hz, where the pulse would alias to zero.
            now = (haemoglobin_um[0, pair, kind] + haemoglobin_um[1, pair, kind]) / 2
            if trusted[pair] and not math.isnan(level[pair, kind]):
                share = weight[pair] + 1e-6  # a pair still filling its window counts if alone
                change[i] += share * (now - level[pair, kind])
                measured[i] += share
            offered[i] += weight[pair]
            level[pair, kind] = now
    changed = False
    for i in range(len(usable)):
        history[-1, i] = change[i] / measured[i] if measured[i] else 0.0
        present[-1, i] = measured[i] > 0
        changed |= usable[i] != (offered[i] > 0)
        usable[i] = offered[i] > 0
    return changed


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _clean(
    history: Floats, present: Flags, used: Flags, residual: Floats, precision: Floats, scale: float
) -> bool:
    inputs, now, measured = len(used), history[-1], present[-1]
    error, seen = np.zeros(inputs), 0
    for i in range(inputs):
        seen += used[i] and measured[i]
        total = 0.0
        for lag in range(LAGS + 1):
            slopes, past = residual[i, lag * inputs :], history[-1 - lag]
            for j in range(inputs):
                total += slopes[j] * past[j]
        error[i] = total
    for i in range(inputs):
        now[i] -= error[i]  # which leaves the prediction
    for _ in range(30):  # Gauss-Seidel, for a held input's error given the others'
        for i in range(inputs):
            if used[i] and not measured[i]:
                pull = 0.0
                for j in range(inputs):
                    pull += precision[i, j] * error[j]
                error[i] = error[i] - pull / precision[i, i] if seen else 0.0
    power = 0.0
    for i in range(inputs):
        for j in range(inputs):
            power += error[i] * precision[i, j] * error[j]
    limit = _OUTLIER * max(seen, 8) * max(scale, 1.0)
    keep = math.sqrt(limit / power) if power > limit else 1.0
    for i in range(inputs):
        now[i] += keep * error[i]
        measured[i] |= used[i]
    return keep < 1
