"""A patient's noise: a vector autoregression over every input, learnt without labels.

    x[t] = sum_j A_j x[t - j] + e[t],    e ~ N(0, inv(W'W)),    j = 1 .. LAGS

x is each input's change over one second. Whitening by it is short-channel regression with lags,
spatial whitening and temporal whitening in one step, and it weighs each input by its own noise.
"""

import math
from typing import NamedTuple

import numpy as np

from painmon.pipeline.arrays import Flags, Floats
from painmon_models.errors import ModelError

LAGS = 6
# Shrinkage, as seconds of imagined data. It is strong, because a model that fits a minute of
# signal closely also learns to cancel the responses in that minute.
_INDEPENDENT_S = 60.0  # in which the inputs have nothing in common
_UNPREDICTABLE_S = 30.0  # per lag, in which the past says nothing


class Whitener(NamedTuple):
    """Rows over (lag 0 .. LAGS, input), zero for inputs that are not in use."""

    residual: Floats
    """Gives e[t]."""
    white: Floats
    """W, over lag 0 alone."""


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
        """Of (lag, input). Scaling rows and columns alike keeps it valid when inputs were absent."""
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
        inputs, n = len(used), int(used.sum())
        columns = np.flatnonzero(np.tile(used, LAGS + 1))
        covariance = self.covariance()
        if n < inputs:
            covariance = covariance[np.ix_(columns, columns)]
        seconds = self.seconds[used]
        own = np.einsum("aibi->abi", covariance.reshape(LAGS + 1, n, LAGS + 1, n))
        ridge = np.outer(np.arange(LAGS + 1), own[0, 0] * _UNPREDICTABLE_S / seconds)
        own *= 1 + _INDEPENDENT_S / seconds
        np.einsum("ii->i", covariance)[:] += ridge.ravel() + 1e-12
        slopes = np.linalg.solve(covariance[n:, n:], covariance[n:, :n])
        root = np.linalg.cholesky(covariance[:n, :n] - covariance[:n, n:] @ slopes)
        residual, white = np.zeros((inputs, len(self.products))), np.zeros((inputs, inputs))
        residual[np.ix_(used, columns)] = np.hstack([np.eye(n), -slopes.T])
        white[np.ix_(used, used)] = np.linalg.inv(root)
        return Whitener(residual, white)
