"""Calibrating on one patient's rest and stimulus runs. It may find no response."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from painmon.pipeline.recipes.bedside.stage import (
    WINDOW_S,
    BedsideFeatures,
    information_root,
    waveforms,
    weigh_trials,
)
from painmon.pipeline.recipes.recipe import CalibrationResult, LabelledRun, Patient, every_window
from painmon_devices.errors import InputError
from painmon_models.arrays import Floats
from painmon_models.model import Array, Calibration, Classifier, Model, Part, Verdict
from painmon_models.personal import OWN, ResponsePrior, chance_at, p_value, personalise
from painmon_models.response import Evidence, time_course, wide_basis

SIGNIFICANCE = 0.01
FEWEST_TRIALS = 3
_STIMULUS_S, _RECOVERY_S = 5, 25
_APART_S = 15
_NOISE_WORTH_S = 400  # the probe may be put on again before the case, so the case soon outweighs it


class Noise(Part):
    covariance: Array
    seconds: Array
    """How much signal each input's rows of `covariance` rest on."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        rounding = 1e-9 * np.abs(self.covariance).max()
        if (self.seconds < 0).any() or np.linalg.eigvalsh(self.covariance).min() < -rounding:
            raise ValueError("holds a negative variance")
        return self


class Learnt(Part):
    """What a calibration keeps of the patient."""

    response: Array | None = None
    """(component,): their own response, if the last cluster is theirs alone."""
    noise: Noise | None = None


def calibrate(
    model: Model,
    stage: BedsideFeatures,
    matched_threshold: float | None,
    runs: Patient,
    seed: int,
    **facts: Any,
) -> CalibrationResult:
    """Learn the patient's noise, test for a response and, if it helps, personalise the weights."""
    spaced, components, basis = list(map(_spaced, runs)), stage.components, wide_basis(waveforms())
    evidence = Evidence.none(len(basis))
    tables = [weigh_trials(stage, run, evidence) for run in spaced]
    examples = every_window(spaced, tables, other_trials=True)
    trials = examples.features[examples.painful, :OWN]
    if len(trials) < FEWEST_TRIALS or examples.painful.all():
        raise InputError(
            f"Only {len(trials)} noxious trials have clean signal, and calibration needs"
            f" {FEWEST_TRIALS}. Check the probe, rest for a minute, then give at least 6 stimuli."
        )

    mix = components.reshape(len(components), -1) @ np.linalg.pinv(basis.reshape(len(basis), -1))
    root = information_root(mix @ evidence.information @ mix.T / len(trials))
    prior = ResponsePrior(root)
    p = p_value(prior, trials, _rests(runs, tables), np.random.default_rng(seed))
    cohort = _cohort_classifier(model)
    personal, response = personalise(cohort, examples, prior, model.card.prior)
    verdict = Verdict.PERSONALISED if personal.membership[-1] > 0.5 else Verdict.COHORT
    if p > SIGNIFICANCE:
        verdict = Verdict.NO_RESPONSE
    responds = verdict is not Verdict.NO_RESPONSE

    threshold = model.card.threshold
    if responds and matched_threshold is not None:
        threshold = max(threshold, chance_at(personal, response, matched_threshold))

    mean_um, error_um = (np.vstack([[0, 0], part]) for part in time_course(evidence, waveforms()))
    seconds = stage.noise.seconds
    learnt = Learnt(
        response=np.linalg.solve(root.T, response.mean) if responds else None,
        noise=Noise(
            covariance=stage.noise.covariance(),
            seconds=seconds * min(1, _NOISE_WORTH_S / seconds.max()),
        ),
    )
    calibration = Calibration(
        verdict=verdict,
        summary=_summary(verdict, len(trials), p, mean_um[:, 0]),
        p_value=p,
        trials=len(trials),
        threshold=threshold,
        cohort_membership=cohort.membership,
        learnt=learnt.model_dump(mode="json"),
        **facts,
    )
    classifier = personal if responds else cohort
    return CalibrationResult(
        model.model_copy(update={"classifier": classifier, "calibration": calibration}),
        time_s=np.arange(WINDOW_S + 1.0),
        mean_um=mean_um,
        low_um=mean_um - 1.96 * error_um,
        high_um=mean_um + 1.96 * error_um,
    )


def _spaced(run: LabelledRun) -> LabelledRun:
    """The run with only the first of each train of marks. Their windows share their noise, which
    would add up to a response if each counted as a trial."""
    kept: list[float] = []
    for onset_s in run.trace.noxious_s:
        if not kept or onset_s - kept[-1] >= _APART_S:
            kept.append(onset_s)
    spaced = copy(run)
    spaced.trace = replace(run.trace, noxious_s=np.array(kept))
    return spaced


def _cohort_classifier(model: Model) -> Classifier:
    """The model's classifier without any earlier patient's calibration."""
    old = model.classifier
    shares = model.calibration.cohort_membership if model.calibration else old.membership
    kept = slice(len(shares))
    return Classifier(
        mean=old.mean,
        scale=old.scale,
        theta=old.theta[kept],
        gamma=old.gamma[kept],
        membership=shares,
    )


def _rests(runs: Patient, tables: Sequence[Floats]) -> list[Floats]:
    """Every way of tiling the no-stimulus time with windows that do not overlap."""
    quiet = []
    for run, table in zip(runs, tables, strict=True):
        free = np.isfinite(table[:, 0])
        for onsets_s, lasting_s in (
            (run.trace.noxious_s, _RECOVERY_S),
            (run.trace.other_s, _STIMULUS_S),
        ):
            for onset in np.floor(onsets_s).astype(int):
                free[max(onset, 0) : max(onset + lasting_s + WINDOW_S, 0)] = False
        quiet.append(np.where(free[:, None], table[:, :OWN], np.nan))
    tilings = [np.concatenate([own[first::WINDOW_S] for own in quiet]) for first in range(WINDOW_S)]
    return [tiling[np.isfinite(tiling[:, 0])] for tiling in tilings]


def _summary(verdict: Verdict, trials: int, p: float, hbo_um: Floats) -> str:
    test = f"{trials} noxious trials, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}"
    if verdict is Verdict.NO_RESPONSE:
        return (
            f"No response could be told from this patient's resting signal ({test}). Readings use"
            " the cohort's weights, and the pain alert stays off."
        )
    peak = int(np.abs(hbo_um).argmax())
    change = f"{'rises' if hbo_um[peak] > 0 else 'falls'} by {abs(hbo_um[peak]):.2f} µM at {peak} s"
    outcome = (
        "The model is now personalised to them."
        if verdict is Verdict.PERSONALISED
        else "Weights of their own would do no better than the cohort's."
    )
    return f"This patient responds: HbO {change} ({test}). {outcome}"
