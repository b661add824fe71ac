"""Fitting a cohort model, and measuring it on patients that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import compress

import numpy as np

from painmon.engine.montage import stored
from painmon.offline import extraction
from painmon.offline.loading import Subject
from painmon.offline.parallel import in_parallel
from painmon.offline.prepared import PreparedRun, probabilities
from painmon.offline.progress import Progress, silent
from painmon.pipeline.arrays import Floats
from painmon_devices.errors import InputError
from painmon_models.metrics import Trace, alert_threshold, score_detection
from painmon_models.model import Card, Model, Recipe, RecipeName
from painmon_models.response import Evidence, fit_components
from painmon_models.selection import cross_validate, fit_classifier

PRIORS = {"bedside": 0.1, "paper": 0.5}
_GRIDS = {"bedside": ((1, 2, 4), (0.1, 1.0)), "paper": ((1, 2, 4), (0.003, 0.03, 0.3))}
_FOLDS = 4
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
    usable = [own.painful.any() and not own.painful.all() for own in tuning]
    pairs, examples, tuning = (list(compress(part, usable)) for part in (pairs, examples, tuning))
    folds = np.unique(folds[usable], return_inverse=True)[1]
    _require(len(set(folds)), training)

    prior = PRIORS[training.recipe]
    choice, fitted = cross_validate(tuning, folds, _GRIDS[training.recipe], prior, training.seed)
    held_out = [
        [run.trace(probabilities(fitted[fold], table)) for run, table in zip(*pair, strict=True)]
        for fold, pair in zip(folds, pairs, strict=True)
    ]
    threshold = alert_threshold(held_out, training.false_alerts_per_hour)
    detection = score_detection(held_out, resamples=0)
    card = Card(
        trained_on=training.name,
        simulated=simulated,
        real_pain=training.real_pain,
        patients=len(pairs),
        trials=sum(int(own.painful.sum()) for own in examples),
        pain_labels=training.pain or ("noxious",),
        prior=prior,
        held_out_auc=_held_out_auc(held_out, pairs, training.recipe),
        threshold=threshold,
        false_alerts_per_hour=None if detection.block_design else training.false_alerts_per_hour,
        prior_variance=choice.prior_variance,
        montage=stored(patients[0][0].montage),
        software=version("painmon"),
    )
    classifier = fit_classifier(examples, choice, prior, training.seed)
    progress("Fitting", 1, 1)
    return Model(recipe=recipe, classifier=classifier, card=card)


def _bedside(evidence: Sequence[Evidence]) -> Recipe:
    return Recipe(name="bedside", components=fit_components(evidence, extraction.waveforms()))


def _held_out_auc(
    held_out: list[list[Trace]],
    pairs: Sequence[tuple[Sequence[PreparedRun], list[Floats]]],
    recipe: RecipeName,
) -> float | None:
    candidates = [held_out]
    if recipe == "bedside":
        # A fold's classifier learns from features that its held-out patients helped to shape.
        # The matched filter owes them nothing, so the figure that can arm alerts is the lower.
        candidates.append(
            [
                [run.trace(0.5 + np.arctan(t[:, 0]) / np.pi) for run, t in zip(*pair, strict=True)]
                for pair in pairs
            ]
        )
    aucs = [score_detection(traces, resamples=0).auc for traces in candidates]
    return min((auc.value for auc in aucs if auc), default=None)


def _require(patients: int, training: Training) -> None:
    if patients < 2:
        raise InputError(
            f"{training.name} has too few patients with usable noxious trials: training needs at"
            " least 2. A trial is usable if it begins 30 s or more into clean signal."
        )
