"""Readings for held-out patients. Whatever is fitted for a fold is given only the other folds."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from joblib import parallel_config

from painmon.cohorts.calibrate import calibrate_graded
from painmon.cohorts.evaluation.controls import pulse_table
from painmon.cohorts.evaluation.design import Split, scored_from_s
from painmon.cohorts.parallel import Progress, in_parallel, silent
from painmon.cohorts.runs import GradedRun
from painmon.cohorts.train import Subject, Training, train
from painmon.pipeline.recipes import recipe_of
from painmon.pipeline.recipes.recipe import BaseRecipe, every_window
from painmon_devices.errors import InputError
from painmon_models.hblr.selection import Hyperparameters, fit_classifier
from painmon_models.metrics.detection import Trace, alert_threshold
from painmon_models.model import Model

REFUSED = "refused"
"""In place of a verdict, when calibration would not run."""


class Readings(NamedTuple):
    """One patient's test runs, and the alert limit stored in the model that read them."""

    traces: Sequence[Trace]
    limit: float


class Outcome(NamedTuple):
    code: str
    uncalibrated: Readings
    calibrated: Readings | None = None
    verdict: str | None = None


Method = Callable[[Sequence[Subject], Sequence[Split]], list[Outcome]]
"""Learns from the first patients, and reads the second."""


class Arm(NamedTuple):
    """A method, and the version of the cohort that it is tried on."""

    method: Method
    splits: Sequence[Split]


def hold_out(
    arms: Mapping[str, Arm], folds: Sequence[int], progress: Progress = silent
) -> dict[str, list[Outcome] | InputError]:
    """Each arm's outcomes, or the reason why one of its folds could not be trained."""
    tasks = list(product(arms, sorted(set(folds))))
    jobs = []
    for name, fold in tasks:
        patients = list(zip(arms[name].splits, folds, strict=True))
        seen = [split.training for split, own in patients if own != fold]
        unseen = [split for split, own in patients if own == fold and split.test]
        jobs.append((arms[name].method, seen, unseen))
    done = in_parallel(_fold, jobs, "Training and testing by folds", progress)
    outcomes: dict[str, list[Outcome]] = {name: [] for name in arms}
    errors = {}
    for (name, _), result in zip(tasks, done, strict=True):
        if isinstance(result, InputError):
            errors[name] = result
        else:
            outcomes[name] += result
    return {**outcomes, **errors}


def by_recipe(
    training: Training, calibrating: bool, seen: Sequence[Subject], unseen: Sequence[Split]
) -> list[Outcome]:
    """Train as `painmon train` does."""
    return by_model(train(seen, training), calibrating, training.seed, (), unseen)


def by_model(
    model: Model, calibrating: bool, seed: int, _: Sequence[Subject], unseen: Sequence[Split]
) -> list[Outcome]:
    """Read as `painmon score` does, before and after `painmon calibrate`."""
    outcomes = []
    for split in unseen:
        plain = _read(model, split.test)
        outcome = Outcome(split.training.code, plain)
        if calibrating and split.calibration:
            try:
                own = calibrate_graded(model, split.calibration, None, seed).model
            except InputError:
                outcome = outcome._replace(calibrated=plain, verdict=REFUSED)
            else:
                assert own.calibration
                verdict = own.calibration.verdict.value
                outcome = outcome._replace(calibrated=_read(own, split.test), verdict=verdict)
        outcomes.append(outcome)
    return outcomes


def by_pulse(training: Training, seen: Sequence[Subject], unseen: Sequence[Split]) -> list[Outcome]:
    """Logistic regression on the course of the pulse rate over the window."""
    patients = [each.runs for each in seen if each.runs]
    examples = [every_window(runs, [*map(pulse_table, runs)]) for runs in patients]
    examples = [own for own in examples if own.has_both_kinds]
    if not examples:
        raise InputError("Too few noxious trials have a pulse that can be measured.")
    classifier = fit_classifier(examples, Hyperparameters(1, 1.0), BaseRecipe.prior, training.seed)

    def traces(runs: Sequence[GradedRun]) -> list[Trace]:
        return [run.read(classifier, pulse_table(run), scored_from_s(run)) for run in runs]

    limit = alert_threshold([*map(traces, patients)], training.false_alerts_per_hour)
    return [Outcome(each.training.code, Readings(traces(each.test), limit)) for each in unseen]


def _fold(
    method: Method, seen: Sequence[Subject], unseen: Sequence[Split]
) -> list[Outcome] | InputError:
    try:
        with parallel_config("sequential"):  # the folds already fill the cores
            return method(seen, unseen) if unseen else []
    except InputError as error:
        return error


def _read(model: Model, runs: Sequence[GradedRun]) -> Readings:
    stages = (recipe_of(model).stage(run.montage, model.calibration) for run in runs)
    traces = [
        run.read(model.classifier, run.table(stage), scored_from_s(run))
        for run, stage in zip(runs, stages, strict=True)
    ]
    return Readings(traces, model.threshold)
