from collections import Counter

import pytest

from painmon.cohorts.evaluation.design import assign_folds, scored_from_s, split_cohort
from tests.cohorts.evaluation.cohorts import subject


@pytest.mark.parametrize(
    ("tasks", "training", "calibration", "test"),
    [
        ("electrical repeat rest theatre", "rest electrical repeat", "rest electrical", "theatre"),
        ("electrical repeat rest", "rest electrical repeat", "rest electrical", "repeat"),
        ("electrical repeat", "electrical repeat", "electrical", "repeat"),
        ("electrical rest", "rest electrical", "", "rest electrical"),
        ("theatre", "theatre", "", "theatre"),
    ],
)
def test_which_runs_train_calibrate_and_test(tasks, training, calibration, test):
    (split,) = split_cohort([subject(0, tuple(tasks.split()))])
    parts = (split.training.runs, split.calibration, split.test)
    assert [" ".join(run.task for run in runs) for runs in parts] == [training, calibration, test]


def test_theatre_is_scored_from_180_s_and_other_runs_from_the_end_of_the_baseline():
    assert [scored_from_s(run) for run in subject(0).runs] == [45, 45, 180]


@pytest.mark.parametrize("seed", range(5))
def test_patients_who_can_train_are_spread_over_the_folds(seed):
    splits = split_cohort([subject(0, ("electrical",))] * 3 + [subject(0, ("rest",))] * 12)
    folds = assign_folds(splits, seed)
    assert len(set(folds[:3])) == 3
    assert Counter(folds) == dict.fromkeys(range(5), 3)
