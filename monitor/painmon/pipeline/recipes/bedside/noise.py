"""A patient's noise: a vector autoregression over every input, learnt without labels.

    x[t] = sum_j A_j r_j[t] + e[t],    e ~ N(0, inv(W'W))

x is each input's change over one second. The regressors r are its last three values and two
exponentially weighted sums of all earlier ones, which say how far the level has lately moved.
Whitening by this model is short-channel regression with lags, spatial whitening and temporal
whitening in one step, and it weighs each input by its own noise.
"""

import math
from typing import NamedTuple

import numpy as np

from painmon.pipeline.compiling import kernel
from painmon.pipeline.recipes.bedside.settings import Settings
from painmon_models.arrays import Flags, Floats
from painmon_models.errors import ModelError

LAGS = 3
FAST_KEEP, SLOW_KEEP = math.exp(-1 / 5), math.exp(-1 / 20)
"""The sums forget in 5 s and 20 s. Slower ones take more signal to learn than they give back."""
TERMS = LAGS + 3
"""A row holds this many values of each input: the present, the lags, and the two sums."""
_LATE_NOISE = 0.1
_RIDGE = np.array([*range(LAGS + 1), 0.4, 0.4])  # as multiples of `unpredictable_s`


class Whitener(NamedTuple):
    """One fit. Its matrices are zero for the inputs that are not `used`."""

    used: Flags
    residual: Floats
    """(input, term x input): gives e[t] from a row."""
    white: Floats
    """(input, term x input): gives W e[t], which is standard normal."""
    precision: Floats
    """W'W"""
    slow_variance: Floats
    """(input,): of the slower sum."""


@kernel
def rows_of(changes: Floats) -> Floats:
    """(second, column) changes that start from rest, as (second, term, column)."""
    rows = np.zeros((len(changes), TERMS, changes.shape[1]))
    for second in range(len(changes)):
        if second:
            carry(rows[second - 1], rows[second])
        for column in range(changes.shape[1]):
            rows[second, 0, column] = changes[second, column]
    return rows


@kernel
def carry(old: Floats, new: Floats) -> None:
    """Fill the regressors of a (term, input) row from the row before it."""
    for i in range(old.shape[1]):
        for lag in range(LAGS):
            new[lag + 1, i] = old[lag, i]
        new[LAGS + 1, i] = FAST_KEEP * old[LAGS + 1, i] + old[0, i]
        new[LAGS + 2, i] = SLOW_KEEP * old[LAGS + 2, i] + old[0, i]


class NoiseModel:
    def __init__(self, inputs: int, settings: Settings) -> None:
        self._settings = settings
        self.products = np.zeros((TERMS * inputs, TERMS * inputs))
        self.seconds = np.zeros(inputs)

    def learn(self, rows: Floats, weight: Floats) -> None:
        """Add (second, term, input) rows. `weight` is (second, input), and 0 for what is absent."""
        flat = (rows * np.sqrt(weight)[:, None]).reshape(len(rows), len(self.products))
        keep = math.exp(-np.count_nonzero(weight.any(1)) / self._settings.memory_s)
        self.products *= keep
        self.products += flat.T @ flat
        self.seconds = keep * self.seconds + weight.sum(0)

    def covariance(self) -> Floats:
        """Of (term, input). Rows and columns scale alike, so absent inputs leave it valid."""
        scale = np.tile(np.maximum(self.seconds, 1e-9) ** -0.5, TERMS)
        covariance: Floats = self.products * np.outer(scale, scale)
        return covariance

    def restore(self, covariance: Floats, seconds: Floats) -> None:
        """Take up what another model learnt of the same inputs."""
        if (covariance.shape, seconds.shape) != (self.products.shape, self.seconds.shape):
            raise ModelError("The calibration's noise does not fit its probe. Calibrate again.")
        scale = np.tile(np.sqrt(seconds), TERMS)
        self.products, self.seconds = covariance * np.outer(scale, scale), seconds.copy()

    def whitener(self, used: Flags) -> Whitener:
        """Fit the autoregression of the inputs `used`."""
        n, settings = len(used), self._settings
        covariance = _shrunk(
            self.products,
            self.seconds,
            used,
            settings.independent_s,
            settings.separable_s,
            settings.unpredictable_s * _RIDGE,
        )
        # An input that joined late is less well known than the rest, so it is given more noise.
        youth = (settings.young_s / np.maximum(self.seconds, 1)) ** 2
        own = np.einsum("aibi->abi", covariance.reshape(TERMS, n, TERMS, n))
        own *= 1 + _LATE_NOISE * (youth - youth.min())
        # Factored with the past first, the last rows of the inverse factor whiten the present.
        root = np.asarray(np.linalg.cholesky(covariance[::-1, ::-1]), np.float64)
        white = _last_rows_of_inverse(root, n) * used[:, None]
        now = white[:, :n]
        return Whitener(
            used=used.copy(),
            residual=root[::-1, ::-1][:n, :n] @ white,
            white=white,
            precision=now.T @ now,
            slow_variance=covariance.diagonal()[-n:].copy(),
        )


@kernel
def _shrunk(
    products: Floats,
    seconds: Floats,
    used: Flags,
    independent_s: float,
    separable_s: float,
    ridge_s: Floats,
) -> Floats:
    """The covariance of the real and the imagined signal together."""
    n = len(used)
    autocorrelation, per_second, share = np.zeros((TERMS, TERMS)), np.zeros(n), np.zeros(n)
    for i in range(n):
        if used[i]:
            per_second[i] = 1 / math.sqrt(seconds[i])
            share[i] = 1 / math.sqrt(seconds[i] + independent_s + separable_s)
            for a in range(TERMS):
                for b in range(TERMS):
                    autocorrelation[a, b] += products[a * n + i, b * n + i] / (
                        products[i, i] + 1e-30
                    )
    autocorrelation *= separable_s / max(used.sum(), 1)
    covariance = np.empty_like(products)
    for a in range(TERMS):
        for i in range(n):
            row, present = products[a * n + i], products[i]
            for b in range(TERMS):
                real, out = row[b * n :], covariance[a * n + i, b * n :]
                alike = autocorrelation[a, b] * per_second[i]
                for j in range(n):
                    out[j] = (real[j] + alike * per_second[j] * present[j]) * share[i] * share[j]
                imagined_s = independent_s + ridge_s[a] * (a == b)
                out[i] += real[i] * imagined_s * (per_second[i] * share[i]) ** 2 + 1e-12 * (a == b)
    return covariance


@kernel
def _last_rows_of_inverse(lower: Floats, count: int) -> Floats:
    """By back substitution, and with the order of rows and of columns reversed."""
    size = len(lower)
    rows, work = np.zeros((count, size)), np.empty(size)
    for row in range(count):
        work.fill(0)
        work[size - 1 - row] = 1
        for j in range(size - 1 - row, -1, -1):
            rows[row, size - 1 - j] = x = work[j] / lower[j, j]
            line = lower[j]
            for i in range(j):
                work[i] -= x * line[i]
    return rows
