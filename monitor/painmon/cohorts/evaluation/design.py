"""Which of a patient's runs train, calibrate and test, and which patients are held out together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from painmon.cohorts.runs import GradedRun
from painmon.cohorts.train import Subject
from painmon_devices.labels import label_key
from painmon_models.model import RecipeSettings

FOLDS = 5
THEATRE_FROM_S = 180
BASELINE_S = RecipeSettings.model_fields["baseline_s"].default


class Split(NamedTuple):
    """One patient. `training` is used while others are held out, the rest while this one is."""

    training: Subject
    calibration: Sequence[GradedRun]
    """Empty if calibrating would leave no noxious stimulus to test on."""
    test: Sequence[GradedRun]

    @property
    def can_train(self) -> bool:
        return bool(_noxious(self.training.runs))


def is_theatre(run: GradedRun) -> bool:
    return label_key(run.task) in ("theatre", "theater")


def scored_from_s(run: GradedRun) -> int:
    """No model reads during its baseline, and those seconds would pass for quiet ones read well."""
    return THEATRE_FROM_S if is_theatre(run) else max(BASELINE_S, run.trace.window_s)


def tests_on_theatre(cohort: Sequence[Subject]) -> bool:
    """Whether there are theatre runs to test on, and other stimulus runs to train on."""
    kinds = {is_theatre(run) for subject in cohort for run in _noxious(subject.runs)}
    return kinds == {True, False}


def split_cohort(cohort: Sequence[Subject]) -> list[Split]:
    theatre = tests_on_theatre(cohort)
    return [_split(subject, theatre) for subject in cohort]


def assign_folds(splits: Sequence[Split], seed: int) -> list[int]:
    """Each patient's fold. Those who can train are dealt first, so that every fold leaves some."""
    shuffled = np.random.default_rng(seed).permutation(len(splits))
    order = sorted(shuffled, key=lambda patient: not splits[patient].can_train)
    return [int(place) % FOLDS for place in np.argsort(order)]


def _split(subject: Subject, theatre: bool) -> Split:
    training = [run for run in subject.runs if not (theatre and is_theatre(run))]
    first = _noxious(training)[:1]
    calibration = [run for run in training if first and (run.is_rest or run in first)]
    test = [run for run in subject.runs if run not in (training if theatre else calibration)]
    if not theatre and not _noxious(test):
        calibration, test = [], training
    return Split(Subject(subject.code, training), calibration, test)


def _noxious(runs: Sequence[GradedRun]) -> list[GradedRun]:
    return [run for run in runs if len(run.trace.noxious_s)]
