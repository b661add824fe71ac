"""Learning the shape of a response from whitened trials.

A set of trials is summed up by its score f and information F in some basis, such that a response
b has the log likelihood ratio  b'f - b'Fb / 2  against noise alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from painmon_models.arrays import Floats

RESPONSE_SHAPE = (20, 2, 4)
"""A response's axes: seconds since onset, HbO or HbR, and spatial pattern. Its unit is uM."""
_PATTERNS = RESPONSE_SHAPE[-1]
_COURSE_SD_UM, _PATTERN_SD = 2.0, 0.3
# How far patients are taken to depart from the mean response, until the cohort shows otherwise:
# as a share of it, but for the shift in time, which is in seconds.
_DEPARTURES = {"pattern": 0.2, "hbr": 0.15, "shift_s": 1.2}
_PRIOR_PATIENTS = 8
_ROUNDS = 30


class Evidence(NamedTuple):
    score: Floats
    information: Floats

    @classmethod
    def none(cls, size: int) -> "Evidence":
        return cls(np.zeros(size), np.zeros((size, size)))


def wide_basis(waveforms: Floats) -> Floats:
    """Every product of a (waveform, second), HbO or HbR, and a pattern: (n, *RESPONSE_SHAPE)."""
    basis = np.einsum("wt,ab,pq->waptbq", waveforms, np.eye(2), np.eye(_PATTERNS))
    return np.asarray(basis).reshape(-1, *RESPONSE_SHAPE)


def fit_components(patients: Sequence[Evidence], waveforms: Floats) -> Floats:
    """The cohort's mean response, then one standard deviation of each departure from it.

    Each patient's evidence is in `wide_basis(waveforms)`. The mean is one time course of HbO and
    HbR times one spatial pattern, so it takes some 20 numbers to learn where a free one takes 64.
    """
    score, information = (np.array(part) for part in zip(*patients, strict=True))
    course, pattern = _mean_response(score.sum(0), information.sum(0))
    # Differentiating in time, and projecting back onto the waveforms.
    slope = np.linalg.pinv(waveforms.T) @ np.gradient(waveforms.T @ course, axis=0)
    more_hbr = np.column_stack([np.zeros(len(course)), course[:, 0]])
    directions = np.array(
        [
            np.kron(course.ravel(), pattern),
            *(_DEPARTURES["pattern"] * np.kron(course.ravel(), p) for p in np.eye(_PATTERNS)[1:]),
            _DEPARTURES["hbr"] * np.kron(more_hbr.ravel(), pattern),
            _DEPARTURES["shift_s"] * np.kron(slope.ravel(), pattern),
        ]
    )
    spread = _spread(score @ directions.T, directions @ information @ directions.T)
    spread[0] = 1
    return np.tensordot(spread[:, None] * directions, wide_basis(waveforms), 1)


def time_course(evidence: Evidence, waveforms: Floats) -> tuple[Floats, Floats]:
    """The whole forehead's (second, HbO or HbR) response in uM, and its standard error."""
    spread = _COURSE_SD_UM * np.tile([1, *[_PATTERN_SD] * (_PATTERNS - 1)], 2 * len(waveforms))
    covariance = np.linalg.inv(evidence.information + np.diag(spread**-2.0))
    whole = wide_basis(waveforms)[..., 0]
    variance = np.einsum("itc,ij,jtc->tc", whole, covariance, whole)
    return np.tensordot(covariance @ evidence.score, whole, 1), np.sqrt(variance)


def _mean_response(score: Floats, information: Floats) -> tuple[Floats, Floats]:
    """Alternating ridge regressions for the (waveform, HbO or HbR) course and the pattern."""
    size = len(score) // _PATTERNS
    pattern = np.eye(_PATTERNS)[0]
    for _ in range(_ROUNDS):
        design = np.kron(np.eye(size), pattern)
        precision = design @ information @ design.T + np.eye(size) / _COURSE_SD_UM**2
        course = np.linalg.solve(precision, design @ score)
        whole, design = np.split(np.kron(course, np.eye(_PATTERNS)), [1])
        precision = design @ information @ design.T + np.eye(_PATTERNS - 1) / _PATTERN_SD**2
        pattern[1:] = np.linalg.solve(precision, design @ (score - information @ whole[0]))
    return np.asarray(course, np.float64).reshape(-1, 2), pattern


def _spread(score: Floats, information: Floats) -> Floats:
    """The standard deviation of each coefficient between patients, about (1, 0, 0, ...), by EM."""
    residual = score - information[:, :, 0]
    variance = np.ones(score.shape[1])
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(information + np.diag(1 / variance))
        squares = np.einsum("pij,pj->pi", covariance, residual) ** 2
        total = (squares + np.einsum("pii->pi", covariance)).sum(0)
        variance = (total + _PRIOR_PATIENTS) / (len(score) + _PRIOR_PATIENTS)
    return np.sqrt(variance)
