"""The `paper` recipe: short-channel regression, the paper's eight positions, then its features.

Each long pair's HbO is regressed on the short pair's that it has correlated best with so far:

    window = long - cov(long, short) / var(short) * short

with covariances of each second's 20 s high-passed values, which is the causal counterpart of the
paper's GLM with drift terms. Other probes are mapped on by inverse squared distance.
"""

import math

import numpy as np
from numba import njit

from painmon.pipeline.arrays import Flags, Floats, Integers
from painmon.pipeline.frontend.quality import WINDOW_S
from painmon.pipeline.layout import flatten
from painmon.pipeline.scalogram import SAMPLES, paper_features
from painmon_devices.probe import Montage
from painmon_models.model import Recipe

_POSITIONS_MM = np.array([(x, y) for x in (-22.5, -7.5, 7.5, 22.5) for y in (13, -13)])


class PaperFeatures:
    unstable = False

    def __init__(self, recipe: Recipe, montage: Montage) -> None:
        is_short = np.array([pair.is_short for pair in montage.pairs])
        self.width = recipe.features
        self.clean_s, self.needed_s = 0, recipe.baseline_s
        self._keep = math.exp(-1 / recipe.memory_s)
        self._long, self._short = np.flatnonzero(~is_short), np.flatnonzero(is_short)
        offsets = _POSITIONS_MM[:, None] - flatten(montage)[self._long]
        self._nearness = 1 / ((offsets**2).sum(-1) + 1e-9)
        self._history = np.zeros((SAMPLES, len(is_short)))
        self._moments = np.zeros((3, len(self._long), len(self._short)))
        self._window = np.empty((SAMPLES, len(_POSITIONS_MM)))

    def step(
        self, haemoglobin_um: Floats, weight: Floats, trusted: Flags, learn: bool
    ) -> Floats | None:
        self.clean_s += learn
        _regress(
            *(haemoglobin_um, weight, trusted, learn, self._keep, self._long, self._short),
            *(self._nearness, self._history, self._moments, self._window),
        )
        return paper_features(self._window) if self.clean_s >= self.needed_s else None


@njit(cache=True, nogil=True, error_model="numpy")
def _regress(
    haemoglobin_um: Floats,
    weight: Floats,
    trusted: Flags,
    learn: bool,
    keep: float,
    long: Integers,
    short: Integers,
    nearness: Floats,
    history: Floats,
    moments: Floats,
    window: Floats,
) -> None:
    new = SAMPLES // WINDOW_S
    excess = np.zeros(len(weight))
    for t in range(SAMPLES):
        for pair in range(len(weight)):
            old = t < SAMPLES - new
            value = history[t + new, pair] if old else haemoglobin_um[t - SAMPLES, pair, 0]
            history[t, pair] = value
            excess[pair] += value * ((t == SAMPLES - 1) - 1 / SAMPLES)
    totals = np.full(len(nearness), 1e-300)
    window.fill(0)
    for i, pair in enumerate(long):
        best, slope, chosen = 0.0, 0.0, pair
        for j, other in enumerate(short):
            m = moments[:, i, j]
            if learn and trusted[pair] and trusted[other]:
                m[0] = keep * m[0] + excess[pair] * excess[other]
                m[1] = keep * m[1] + excess[other] ** 2
                m[2] = keep * m[2] + excess[pair] ** 2
            if weight[other] and m[0] ** 2 > best * m[1] * m[2]:
                best, slope, chosen = m[0] ** 2 / (m[1] * m[2]), m[0] / m[1], other
        if weight[pair]:
            for position in range(len(nearness)):
                totals[position] += nearness[position, i]
                for t in range(SAMPLES):
                    cortex = history[t, pair] - slope * history[t, chosen]
                    window[t, position] += nearness[position, i] * cortex
    for t in range(SAMPLES):
        for position in range(len(nearness)):
            window[t, position] /= totals[position]
