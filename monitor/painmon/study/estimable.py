"""Which of the GLM's responses a run's design can estimate."""

from dataclasses import replace

import numpy as np
from scipy import signal

from painmon.cohorts.paper_chain import LAGS_S, RATE_HZ, CleanRun, _design, _gaussians
from painmon.pipeline.arrays import Flags, Floats
from painmon.study.stats.effects import MOST_INFLATION
from painmon_devices.recording import Event, Times

_NOISE_MEMORY = np.exp(-1 / (10 * RATE_HZ))
"""Haemoglobin wanders over about 10 s, and overlap amplifies such noise more than white noise."""


def without_inestimable(clean: CleanRun, events: tuple[Event, ...]) -> CleanRun:
    """Blank each response that is known much less well than one lone trial would give it."""
    lone_s = np.arange(0, 120, 1 / RATE_HZ)
    (lone,) = _variances(lone_s, (Event(60.0, "lone"),), lone_s >= 0)
    responses = {key: each.copy() for key, each in clean.responses_um.items()}
    valid = np.isfinite(clean.haemoglobin_um.sum(axis=-1)).T
    for rows in {rows.tobytes(): rows for rows in valid}.values() if events else ():
        variances = _variances(clean.time_s, events, rows)
        for response, variance in zip(responses.values(), variances, strict=True):
            if variance > MOST_INFLATION * lone:
                response[:, (valid == rows).all(axis=1)] = np.nan
    return replace(clean, responses_um=responses)


def _variances(time_s: Times, events: tuple[Event, ...], rows: Flags) -> Floats:
    """Each condition's variance under AR(1) noise, at its worst lag. Infinite if it has no fit.

    A response c'b is the weighted sum w'y of the `rows`, where w = X (X'X)^+ c. It is estimable
    only if w'X = c', and its variance is w' Cov(y) w.
    """
    conditions, bases = _design(time_s, events)
    drift = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(time_s)), 3)
    design = np.hstack([bases.reshape(len(time_s), -1), drift]) * rows[:, None]
    shapes = _gaussians(LAGS_S)
    contrasts = np.kron(np.eye(len(conditions)), shapes - shapes[LAGS_S <= 0].mean(axis=0))
    contrasts = np.pad(contrasts, ((0, 0), (0, drift.shape[1])))
    gram = design.T @ design
    solved = contrasts @ np.linalg.pinv(gram, 1e-10, hermitian=True)
    coloured = signal.lfilter([1], [1, -_NOISE_MEMORY], design[::-1], axis=0)
    variances = (solved @ (coloured.T @ coloured) * solved).sum(axis=1)
    variances[np.abs(solved @ gram - contrasts).max(axis=1) > 1e-3] = np.inf
    return np.asarray(variances.reshape(len(conditions), -1).max(axis=1))
