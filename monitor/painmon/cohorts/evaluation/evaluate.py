"""An evaluation from end to end: read, hold out, score."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from painmon.cohorts.evaluation import controls, scores
from painmon.cohorts.evaluation.design import Split, assign_folds, split_cohort, tests_on_theatre
from painmon.cohorts.evaluation.folds import (
    Arm,
    Method,
    Outcome,
    Readings,
    by_model,
    by_pulse,
    by_recipe,
    hold_out,
)
from painmon.cohorts.evaluation.paper_tables import PaperTables, paper_tables
from painmon.cohorts.evaluation.paper_windows import paper_windows, through_paper_chain
from painmon.cohorts.evaluation.results import OTHER_RECIPE, TITLES, CohortFacts, Results, Settings
from painmon.cohorts.extraction import response_evidence
from painmon.cohorts.finding import Cohort, Patient
from painmon.cohorts.parallel import in_parallel
from painmon.cohorts.progress import Progress, silent
from painmon.cohorts.runs import check_labels, prepare
from painmon.cohorts.subjects import Subject
from painmon.cohorts.train import PRIORS, Training
from painmon_devices.errors import InputError
from painmon_devices.labels import pain_labels
from painmon_models.metrics.detection import reliability
from painmon_models.model import LOW_PASS_HZ, Model

FEWEST_PATIENTS = 3
_TOO_FEW = (
    f"Training on some patients and testing on another needs {FEWEST_PATIENTS} with noxious trials"
    " in clean signal."
)


def evaluate(
    cohort: Cohort, settings: Settings, model: Model | None = None, progress: Progress = silent
) -> Results:
    """Evaluate `model` as it is or, without one, the recipe that `settings` names."""
    name = cohort.folder.resolve().name
    if model:
        settings = replace(settings, recipe=model.recipe.name)
    low_pass_hz = model.recipe.low_pass_hz if model else LOW_PASS_HZ
    jobs = [(patient, settings, low_pass_hz) for patient in cohort.patients]
    subjects, for_paper = zip(*in_parallel(_read, jobs, "Reading patients", progress), strict=True)
    check_labels((run for each in subjects for run in each.runs), settings.pain, str(cohort.folder))

    arms = _arms(name, subjects, settings, model, progress)
    folds = assign_folds(arms["uncalibrated"].splits, settings.seed)
    held_out = hold_out(arms, folds, progress)
    outcomes = held_out.pop("uncalibrated")
    if isinstance(outcomes, InputError):
        raise InputError(
            f"{cohort.folder} is too small to evaluate. {_TOO_FEW} Add patients, or evaluate a"
            " finished model with --model."
        ) from outcomes

    comparisons, missing = _comparisons(held_out)
    groups = scores.conditions(outcomes) | comparisons
    work = [(group, settings.false_alerts_per_hour, settings.seed) for group in groups.values()]
    detections = in_parallel(scores.detection, work, "Resampling patients", progress, fewest=2)
    detection = dict(zip(groups, detections, strict=True))
    if not detection["uncalibrated"].auc:
        raise InputError(
            f"{cohort.folder} has nothing to test on. Give runs with noxious events that begin at"
            " least 45 s in (180 s in a theatre run) and 20 s before the end."
        )

    paper = None
    try:
        paper = _paper(for_paper, settings.seed, progress)
    except InputError as error:
        missing.append(f"The paper's tables: left out. {error}")

    prior = model.card.prior if model else PRIORS[settings.recipe]
    by_code = {outcome.code: outcome for outcome in outcomes}
    return Results(
        cohort=_facts(name, subjects, settings.pain, len(set(folds))),
        settings=settings,
        model=model.describe() if model else None,
        detection=detection,
        prior=prior,
        reliability={
            condition: reliability([own.traces for own in groups[condition]], prior)
            for condition in ("uncalibrated", "calibrated")
            if condition in groups
        },
        verdicts=scores.count_verdicts(outcomes) if "calibrated" in groups else None,
        patients=[
            scores.patient_row(by_code[subject.code], fold)
            for subject, fold in zip(subjects, folds, strict=True)
            if subject.code in by_code
        ],
        paper=paper,
        missing=missing,
    )


def _read(patient: Patient, settings: Settings, low_pass_hz: float) -> tuple[Subject, Subject]:
    """The patient as the monitor sees them, and as the paper's tables do."""
    subject = Subject(patient.code, prepare(patient.runs(), settings.pain, low_pass_hz))
    if not settings.paper_chain:
        return subject, subject
    chained = [
        through_paper_chain(run, prepared)
        for run in patient.runs()
        for prepared in prepare([run], settings.pain, low_pass_hz)
    ]
    return subject, Subject(patient.code, chained)


def _arms(
    name: str,
    subjects: Sequence[Subject],
    settings: Settings,
    model: Model | None,
    progress: Progress,
) -> dict[str, Arm]:
    recipe, seed = settings.recipe, settings.seed
    training = Training(name, recipe, settings.pain, False, settings.false_alerts_per_hour, seed)

    def under_test(calibrating: bool) -> Method:
        if model:
            return partial(by_model, model, calibrating, seed)
        return partial(by_recipe, training, calibrating)

    versions = [subjects, controls.shuffled(subjects, seed), controls.short_only(subjects)]
    true, shuffled, short = (_with_evidence(split_cohort(each), progress) for each in versions)
    baseline = replace(training, recipe=OTHER_RECIPE[recipe])
    return {
        "uncalibrated": Arm(under_test(recipe == "bedside"), true),
        "baseline": Arm(partial(by_recipe, baseline, False), true),
        "shuffled_labels": Arm(under_test(False), shuffled),
        "short_channels": Arm(partial(by_recipe, training, False), short),
        "heart_rate": Arm(partial(by_pulse, training), true),
    }


def _with_evidence(splits: Sequence[Split], progress: Progress) -> list[Split]:
    """A patient's evidence owes nothing to other patients, so every fold can share it."""
    jobs = [(split.training.runs,) for split in splits]
    evidence = in_parallel(response_evidence, jobs, "Measuring responses", progress)
    return [
        split._replace(training=split.training._replace(evidence=own))
        for split, own in zip(splits, evidence, strict=True)
    ]


def _comparisons(
    held_out: Mapping[str, list[Outcome] | InputError],
) -> tuple[dict[str, list[Readings]], list[str]]:
    """The readings of the baseline and the controls, and a line for each that has none."""
    groups, missing = {}, []
    for condition, result in held_out.items():
        if isinstance(result, InputError):
            reason = result if condition == "heart_rate" else _TOO_FEW
            missing.append(f"{TITLES[condition]}: left out. {reason}")
        elif result:
            groups[condition] = [each.uncalibrated for each in result]
        else:
            missing.append(f"{TITLES[condition]}: left out. No test run has such channels.")
    return groups, missing


def _facts(name: str, subjects: Sequence[Subject], pain: Sequence[str], folds: int) -> CohortFacts:
    runs = [run for subject in subjects for run in subject.runs]
    noxious = set(pain_labels(pain, {label for run in runs for label in run.labels}))
    tested = [run for split in split_cohort(subjects) for run in split.test]
    return CohortFacts(
        name=name,
        simulated=any(run.simulated for run in runs),
        patients=len(subjects),
        folds=folds,
        tested_on="theatre" if tests_on_theatre(subjects) else "remaining_runs",
        noxious_labels=sorted(noxious),
        other_labels=sorted({label for run in tested for label in run.labels} - noxious),
    )


def _paper(subjects: Sequence[Subject], seed: int, progress: Progress) -> PaperTables:
    training = [split.training for split in split_cohort(subjects) if split.can_train]
    generators = np.random.default_rng(seed).spawn(len(training))
    jobs = [(each.runs, rng) for each, rng in zip(training, generators, strict=True)]
    windows = in_parallel(paper_windows, jobs, "The paper's windows", progress)
    codes = (each.code for each in training)
    return paper_tables(dict(zip(codes, windows, strict=True)), seed, progress)
