"""Fitting a cohort model, and measuring it on patients that it was not fitted to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import compress

import numpy as np
from scipy.special import ndtr, ndtri

from painmon.cohorts import extraction
from painmon.cohorts.parallel import in_parallel
from painmon.cohorts.progress import Progress, silent
from painmon.cohorts.runs import PreparedRun, probabilities
from painmon.cohorts.subjects import Subject
from painmon.engine.montage import stored
from painmon.pipeline.arrays import Floats
from painmon_devices.errors import InputError
from painmon_models.hblr.selection import Choice, cross_validate, fit_classifier
from painmon_models.metrics.detection import Trace, alert_threshold, score_detection
from painmon_models.model import Card, Model, Recipe, RecipeName
from painmon_models.response import Evidence, fit_components

PRIORS = {"bedside": 0.1, "paper": 0.5}
# The matched filter and the energy carry the cohort's response; the rest only refine it.
_EMPHASIS = (100, 1, 1, 1, 1, 1, 1, 10)
_CHOICES = {
    "bedside": [Choice(k, variance, _EMPHASIS) for k in (1, 2, 4) for variance in (0.01, 0.1)],
    "paper": [Choice(k, variance) for k in (1, 2, 4) for variance in (0.003, 0.03, 0.3)],
}
_FOLDS = 4
_Z_SCALE = 10.0  # squeezes the matched filter's output between 0 and 1, to be scored
_TUNING_STRIDE = 5  # windows that overlap by 15 s choose as well as those that overlap by 19 s


@dataclass(frozen=True)
class Training:
    """What the user says about a cohort, and wants of its model."""

    name: str
    recipe: RecipeName = "bedside"
    pain: tuple[str, ...] = ()
    real_pain: bool = False
    false_alerts_per_hour: float = 2.0
    seed: int = 0


def train(cohort: Sequence[Subject], training: Training, progress: Progress = silent) -> Model:
    simulated = any(run.simulated for subject in cohort for run in subject.runs)
    if simulated and training.real_pain:
        raise InputError(f"{training.name} holds simulated runs, so it is not real pain data.")
    cohort = [each for each in cohort if any(len(run.noxious_s) for run in each.runs)]
    _require(len(cohort), training)
    patients = [subject.runs for subject in cohort]
    rng = np.random.default_rng(training.seed)
    folds = rng.permutation(len(cohort)) % _FOLDS

    recipe = Recipe(name="paper")
    recipes = [recipe] * _FOLDS
    if training.recipe == "bedside":
        evidence = [each.evidence or extraction.response_evidence(each.runs) for each in cohort]
        recipe = _bedside(evidence)
        # Each patient's features come from a response learnt without them, as a new patient's do.
        recipes = [_bedside(list(compress(evidence, folds != fold))) for fold in range(_FOLDS)]
    jobs = [(runs, recipes[fold]) for runs, fold in zip(patients, folds, strict=True)]
    tables = in_parallel(extraction.feature_tables, jobs, "Computing features", progress)

    progress("Fitting", 0, 1)
    pairs = list(zip(patients, tables, strict=True))
    if training.recipe == "paper":
        tuning = examples = [extraction.balanced_windows(*pair, rng) for pair in pairs]
    else:
        examples = [extraction.every_window(*pair) for pair in pairs]
        tuning = [extraction.every_window(*pair, _TUNING_STRIDE) for pair in pairs]
    usable = np.array([own.has_both_kinds for own in tuning])
    pairs = list(compress(pairs, usable))
    examples, tuning = list(compress(examples, usable)), list(compress(tuning, usable))
    folds = np.unique(folds[usable], return_inverse=True)[1]
    _require(len(set(folds)), training)

    prior = PRIORS[training.recipe]
    choice, fitted = cross_validate(tuning, folds, _CHOICES[training.recipe], prior, training.seed)
    held_out = [
        _traces(runs, (probabilities(fitted[fold], table) for table in own))
        for fold, (runs, own) in zip(folds, pairs, strict=True)
    ]
    detections = [score_detection(held_out, resamples=0)]
    rate, matched_threshold = training.false_alerts_per_hour, None
    if training.recipe == "bedside":
        # A fold's classifier learns from features that its held-out patients helped to shape. The
        # matched filter owes them nothing, so the AUC that can arm alerts is the lower of the two.
        matched = [_traces(runs, (ndtr(t[:, 0] / _Z_SCALE) for t in own)) for runs, own in pairs]
        detections.append(score_detection(matched, resamples=0))
        matched_threshold = _Z_SCALE * ndtri(max(alert_threshold(matched, rate), 0.5))
    card = Card(
        trained_on=training.name,
        simulated=simulated,
        real_pain=training.real_pain,
        patients=len(pairs),
        trials=sum(int(own.painful.sum()) for own in examples),
        pain_labels=training.pain or ("noxious",),
        prior=prior,
        held_out_auc=min((each.auc.value for each in detections if each.auc), default=None),
        threshold=alert_threshold(held_out, rate),
        matched_threshold=matched_threshold,
        false_alerts_per_hour=None if detections[0].block_design else rate,
        prior_variance=choice.prior_variance,
        montage=stored(patients[0][0].montage),
        software=version("painmon"),
    )
    classifier = fit_classifier(examples, choice, prior, training.seed)
    progress("Fitting", 1, 1)
    return Model(recipe=recipe, classifier=classifier, card=card)


def _bedside(evidence: Sequence[Evidence]) -> Recipe:
    return Recipe(name="bedside", components=fit_components(evidence, extraction.waveforms()))


def _traces(runs: Sequence[PreparedRun], chances: Iterable[Floats]) -> list[Trace]:
    return [run.trace(chance) for run, chance in zip(runs, chances, strict=True)]


def _require(patients: int, training: Training) -> None:
    if patients < 2:
        raise InputError(
            f"{training.name} has too few patients with usable noxious trials: training needs at"
            " least 2. A trial is usable if it begins 30 s or more into clean signal."
        )
