"""A trial's tests. Intervals are 95%, and p values two-sided."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy import stats

from painmon.study.stats.effects import ALPHA, Effect, one_sample
from painmon.study.stats.missing import mean
from painmon_models.arrays import Floats

FEWEST = 3
"""The patients that an arm, or a mean Pk, needs. Two leave one degree of freedom."""


class Difference(NamedTuple):
    """One arm's mean less another's. What the values do not define is NaN."""

    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    hedges_g: float = math.nan
    g_low: float = math.nan
    g_high: float = math.nan


def compare(arm: Floats, reference: Floats) -> Difference:
    """Welch's test, and Hedges' g with the interval of Hedges and Olkin (1985)."""
    arm, reference = arm[np.isfinite(arm)], reference[np.isfinite(reference)]
    n, m = len(arm), len(reference)
    if min(n, m) < FEWEST or not (np.ptp(arm) or np.ptp(reference)):
        return Difference()
    with warnings.catch_warnings(action="ignore"):  # of an arm whose values are all the same
        test = stats.ttest_ind(arm, reference, equal_var=False)
    low, high = map(float, test.confidence_interval(1 - ALPHA))
    difference = float(arm.mean() - reference.mean())
    pooled_sd = math.sqrt((n * arm.var() + m * reference.var()) / (n + m - 2))
    g = difference / pooled_sd * (1 - 3 / (4 * (n + m) - 9))
    g_reach = float(stats.norm.isf(ALPHA / 2)) * math.sqrt(1 / n + 1 / m + g**2 / (2 * (n + m)))
    return Difference(difference, low, high, float(test.pvalue), g, g - g_reach, g + g_reach)


def prediction_probability(noxious: Floats, quiet: Floats) -> float:
    """Pk (Smith, Dutton and Smith, 1996) of two states: the chance that a noxious moment has a
    higher value than a quiet one, with a tie counting half.

    `quiet` is (noxious moment, its quiet ones). A moment that lacks any of them is left out.
    """
    signs = np.sign(noxious[:, None] - quiet).mean(axis=1)
    return float(mean(signs) + 1) / 2


def mean_pk(own: Floats) -> Effect:
    """The mean of the patients' own Pk, tested against 0.5.

    Leaving out one patient at a time gives a mean its usual standard error, so this is the
    jackknife over patients. Moments of one patient are not independent, and are never pooled.
    """
    above = one_sample(own - 0.5)
    if above.patients < FEWEST:
        return Effect(above.patients)
    estimate, low, high = np.clip(np.add([above.estimate, above.low, above.high], 0.5), 0, 1)
    return above._replace(estimate=float(estimate), low=float(low), high=float(high))
