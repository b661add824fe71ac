"""How often a correlation would be found in studies of other sizes (Zhang et al. 2024)."""

import numpy as np
from scipy import special, stats

from painmon.study.stats.effects import ALPHA
from painmon.study.stats.missing import mean, ratio
from painmon_models.arrays import Floats, Integers


def bootstrap_power(
    features: Floats, y: Floats, sizes: Integers, draws: int, rng: np.random.Generator
) -> Floats:
    """(size, feature): the share of resamples in which its Pearson's r with `y` passes the FDR.

    Patients are drawn with replacement from the (patient, feature) `features`, which may have
    gaps. The samples of one draw are the first patients of one sequence, so curves are smooth.
    """
    present = np.isfinite(features)
    a = np.nan_to_num(features - mean(features))
    b = present * (y - y.mean())[:, None]
    terms = np.array([present, a, b, a * a, b * b, a * b])
    found = np.zeros((len(sizes), features.shape[1]))
    for _ in range(draws):
        drawn = terms[:, rng.integers(len(y), size=sizes.max())]
        n, sum_a, sum_b, aa, bb, ab = drawn.cumsum(axis=1)[:, sizes - 1]
        r2 = ratio((n * ab - sum_a * sum_b) ** 2, (n * aa - sum_a**2) * (n * bb - sum_b**2))
        p = special.betainc(np.maximum(n - 2, 1) / 2, 0.5, np.clip(1 - r2, 0, 1))
        p = np.where((n > 3) & np.isfinite(p), p, 1)
        found += stats.false_discovery_control(p, axis=1) <= ALPHA
    return found / draws
