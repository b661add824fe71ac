"""Means, correlations and their effect sizes, with 95% intervals and two-sided p values."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from painmon.cohorts.glm import MOST_INFLATION
from painmon.study.stats.missing import mean, ratio
from painmon_models.arrays import Floats

ALPHA = 0.05


class Effect(NamedTuple):
    """A mean or a correlation. What the values do not define is NaN."""

    patients: int
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    d: float = math.nan
    """Cohen's d."""
    p: float = math.nan


def margin(values: Floats) -> Floats:
    """Half the width of the 95% interval of the mean over the first axis."""
    df = np.isfinite(values).sum(axis=0) - 1
    error = np.sqrt(ratio(mean((values - mean(values)) ** 2), df))
    return np.asarray(stats.t.isf(ALPHA / 2, df) * error)


def one_sample(values: Floats) -> Effect:
    """Test a mean against zero. d = mean / SD."""
    values = values[np.isfinite(values)]
    n, centre = len(values), float(mean(values))
    if n < 2 or np.ptp(values) == 0:
        return Effect(n, centre)
    test = stats.ttest_1samp(values, 0)
    low, high = map(float, test.confidence_interval(1 - ALPHA))
    return Effect(n, centre, low, high, centre / float(values.std(ddof=1)), float(test.pvalue))


def residuals(values: Floats, nuisance: Floats) -> tuple[Floats, int]:
    """Regress `nuisance` out of `values`, and count the degrees of freedom left."""
    if not nuisance.size:
        return values, len(values)
    basis = linalg.orth(nuisance)
    return values - basis @ (basis.T @ values), len(values) - basis.shape[1]


def is_separable(regressor: Floats, nuisance: Floats) -> bool:
    """Whether a regressor's weight can be told from those of `nuisance`, which has a constant."""
    left, _ = residuals(regressor, nuisance)
    return bool(0 < regressor.var() < MOST_INFLATION * left.var())


def correlation(x: Floats, y: Floats, covariates: Floats | None = None) -> Effect:
    """Pearson's r, partial if there are (patient, covariate) columns. d = 2r / sqrt(1 - r^2)."""
    columns = np.column_stack(
        [x, y, np.ones(len(x)), *([] if covariates is None else [covariates])]
    )
    columns = columns[np.isfinite(columns).all(axis=1)]
    both, df = residuals(columns[:, :2], columns[:, 2:])
    spread = np.linalg.norm(both, axis=0)
    if df < 3 or np.any(spread <= 1e-9 * np.linalg.norm(columns[:, :2], axis=0)):
        return Effect(len(columns))
    r = float(np.clip(both[:, 0] @ both[:, 1] / spread.prod(), -1 + 1e-12, 1 - 1e-12))
    low, high = np.tanh(math.atanh(r) + np.array([-1, 1]) * 1.959964 / math.sqrt(df - 2))
    d = 2 * r / math.sqrt(1 - r**2)
    p = float(2 * stats.t.sf(abs(d) / 2 * math.sqrt(df - 1), df - 1))
    return Effect(len(columns), r, float(low), float(high), d, p)


def pearson(x: Floats, y: Floats) -> float:
    """Pearson's r alone, of at least four complete pairs."""
    both = np.isfinite(x + y)
    x, y = x[both], y[both]
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 3 and np.ptp(x) and np.ptp(y) else math.nan


def rank_correlation(x: Floats, y: Floats) -> Effect:
    """Spearman's rho."""
    both = np.isfinite(x + y)
    return correlation(stats.rankdata(x[both]), stats.rankdata(y[both]))


def compare_correlations(first: Effect, second: Effect) -> dict[str, float]:
    """Fisher's z for a difference between two correlations, and its p."""
    if math.isnan(first.estimate + second.estimate):
        return {"z": math.nan, "p": math.nan}
    error = math.sqrt(1 / (first.patients - 3) + 1 / (second.patients - 3))
    z = (math.atanh(first.estimate) - math.atanh(second.estimate)) / error
    return {"z": z, "p": float(2 * stats.norm.sf(abs(z)))}


def fdr(p: Floats) -> Floats:
    """Benjamini and Hochberg's q for every p value that is present."""
    q = np.full(p.shape, np.nan)
    q[np.isfinite(p)] = stats.false_discovery_control(p[np.isfinite(p)])
    return q
