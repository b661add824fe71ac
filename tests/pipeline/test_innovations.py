import math

import numpy as np
import pytest

from painmon.pipeline.recipes.bedside.innovations import Innovations
from painmon.pipeline.recipes.bedside.sequence import _exp
from painmon.pipeline.recipes.bedside.settings import Settings
from tests.patients import grid_probe, whole

OUTLIER = 300


def weight_and_power(**settings):
    """Of each second of a random walk, one of whose steps is 30 times the usual."""
    innovations = Innovations(whole(grid_probe(8, 3)), Settings(**settings))
    changes = 0.05 * np.random.default_rng(0).standard_normal((320, 11, 2))
    changes[OUTLIER] *= 30
    found = []
    for second, level in enumerate(changes.cumsum(0), 1):
        step = innovations.step(np.stack([level, level]), np.ones(11), np.ones(11, bool), True)
        found.append((step.weight, np.mean(innovations.white**2)))
        if second % 20 == 0:
            innovations.refit(wait_s=20)
    return np.array(found).T


def test_students_t_gives_an_outlier_no_weight():
    assert weight_and_power()[0, OUTLIER] < 0.01
    assert weight_and_power(tail_degrees=1e6)[0, OUTLIER] > 0.9


def test_winsorising_keeps_an_outlier_out_of_later_predictions():
    after = slice(OUTLIER + 1, OUTLIER + 4)
    assert weight_and_power()[1, after].max() < 3
    assert weight_and_power(winsorised_power=1e6)[1, after].min() > 10


def test_the_vectorised_exponential_is_as_exact_as_it_says():
    for x in np.linspace(-250, 250, 1001):
        assert _exp(x) == pytest.approx(math.exp(x), rel=1e-8, abs=0)
    assert _exp(-1e300) == _exp(-250.0)
