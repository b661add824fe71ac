"""A patient's noise: a vector autoregression over every input, learnt without labels.

    x[t] = sum_j A_j x[t - j] + e[t],    e ~ N(0, inv(W'W)),    j = 1 .. LAGS

x is each input's change over one second. Whitening by it is short-channel regression with lags,
spatial whitening and temporal whitening in one step, and it weighs each input by its own noise.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from painmon_models.arrays import Flags, Floats
from painmon_models.errors import ModelError

Item = TypeVar("Item", bound=np.generic)

LAGS = 6
# Shrinkage, as seconds of imagined data. It is strong, because a model that fits a minute of
# signal closely also learns to cancel the responses in that minute.
_INDEPENDENT_S = 60.0  # in which the inputs have nothing in common
_UNPREDICTABLE_S = 50.0  # per lag, in which the past says nothing


class Whitener(NamedTuple):
    """One fit. Its matrices are zero for the inputs that are not `used`."""

    used: Flags
    residual: Floats
    """(input, lag x input): gives e[t]."""
    white: Floats
    """(input, lag x input): gives W e[t], which is standard normal."""
    precision: Floats
    """W'W"""


def lagged(series: NDArray[Item]) -> NDArray[Item]:
    """(..., time, input) to (..., time - LAGS, lag, input)."""
    return series.take(np.arange(LAGS, series.shape[-2])[:, None] - np.arange(LAGS + 1), axis=-2)


class NoiseModel:
    def __init__(self, inputs: int, memory_s: float) -> None:
        self._memory_s = memory_s
        self.products = np.zeros(((LAGS + 1) * inputs, (LAGS + 1) * inputs))
        self.seconds = np.zeros(inputs)

    def learn(self, rows: Floats, present: Flags) -> None:
        """Add (second, lag, input) rows. `present` is (second, input); the rest count as zero."""
        flat = (rows * present[:, None]).reshape(len(rows), len(self.products))
        keep = math.exp(-len(rows) / self._memory_s)
        self.products *= keep
        self.products += flat.T @ flat
        self.seconds = keep * self.seconds + present.sum(0)

    def covariance(self) -> Floats:
        """Of (lag, input). Rows and columns scale alike, so absent inputs leave it valid."""
        scale = np.tile(np.maximum(self.seconds, 1e-9) ** -0.5, LAGS + 1)
        covariance: Floats = self.products * np.outer(scale, scale)
        return covariance

    def restore(self, covariance: Floats, seconds: Floats) -> None:
        """Take up what another model learnt of the same inputs."""
        if (covariance.shape, seconds.shape) != (self.products.shape, self.seconds.shape):
            raise ModelError("The calibration's noise does not fit its probe. Calibrate again.")
        scale = np.tile(np.sqrt(seconds), LAGS + 1)
        self.products, self.seconds = covariance * np.outer(scale, scale), seconds.copy()

    def whitener(self, used: Flags) -> Whitener:
        """Fit the autoregression of the inputs `used`."""
        n, covariance = len(used), self.covariance()
        if not used.all():
            covariance *= np.outer(*[np.tile(used, LAGS + 1)] * 2)
        seconds = np.maximum(self.seconds, 1)
        own = np.einsum("aibi->abi", covariance.reshape(LAGS + 1, n, LAGS + 1, n))
        ridge = np.arange(LAGS + 1)[:, None] * (own[0, 0] * _UNPREDICTABLE_S / seconds)
        own *= 1 + _INDEPENDENT_S / seconds
        np.einsum("ii->i", covariance)[:] += ridge.ravel() + 1e-12
        # Factored with the past first, the last rows of the inverse factor whiten the present.
        root = np.asarray(np.linalg.cholesky(covariance[::-1, ::-1]), np.float64)
        white = _last_rows_of_inverse(root, n) * used[:, None]
        now = white[:, :n]
        return Whitener(used.copy(), root[::-1, ::-1][:n, :n] @ white, white, now.T @ now)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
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
