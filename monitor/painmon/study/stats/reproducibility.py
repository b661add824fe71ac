"""How far thresholded maps can be trusted (Chen, Lu and Yan 2018)."""

import math

import numpy as np

from painmon.study.stats.permutation import CORRECTIONS, Sample, permutation_test
from painmon_models.arrays import Flags, Floats

INNER_PERMUTATIONS = 200
"""For tests that are repeated many times. It gives a level of exactly 5%."""


def dice(first: Flags, second: Flags) -> float:
    """The overlap of two sets of significant channels. NaN if both are empty."""
    total = first.sum() + second.sum()
    return float(2 * (first & second).sum() / total) if total else math.nan


def family_wise_error(
    values: Floats, adjacency: Flags, splits: int, rng: np.random.Generator
) -> dict[str, float]:
    """The share of random splits in which each correction finds any channel to differ.

    A split is two equal groups, of at most 20, drawn from the (patient, channel) `values`.
    """
    half = min(20, len(values) // 2)
    group = np.arange(2 * half) < half
    errors = dict.fromkeys(CORRECTIONS, 0)
    for _ in range(splits):
        drawn = values[rng.choice(len(values), 2 * half, replace=False)]
        test = permutation_test(Sample(drawn, group), adjacency, INNER_PERMUTATIONS, rng)
        for name in errors:
            errors[name] += bool(test.significant(name).any())
    return {name: count / splits for name, count in errors.items()}


def recovery(
    sample: Sample, truth: Flags, adjacency: Flags, size: int, draws: int, rng: np.random.Generator
) -> tuple[float, float]:
    """TFCE's sensitivity and positive predictive value for `truth`, in subsamples of `size`.

    Groups keep their proportions. The PPV is NaN if no subsample found anything.
    """
    n = len(sample.values)
    group = np.zeros(n) if sample.group is None else sample.group
    found = np.zeros(len(truth))
    for _ in range(draws):
        by_group = np.lexsort([rng.random(n), group])
        subsample = sample.take(by_group[np.linspace(0, n - 1, size).round().astype(int)])
        found += permutation_test(subsample, adjacency, INNER_PERMUTATIONS, rng).significant()
    hits = float(found[truth].sum())
    return hits / (draws * int(truth.sum())), hits / found.sum() if found.any() else math.nan
