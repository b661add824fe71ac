"""Calibrating a model on one patient's rest and stimulus runs. It may find no response."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from painmon.cohorts.extraction import every_window, waveforms, weigh_trials
from painmon.cohorts.runs import PreparedRun, check_labels, prepare
from painmon.engine.montage import stored
from painmon.pipeline.arrays import Floats
from painmon.pipeline.frontend.quality import WINDOW_S
from painmon.pipeline.recipes.bedside.stage import BedsideFeatures, information_root
from painmon_devices.errors import InputError
from painmon_devices.probe import Montage
from painmon_devices.selection import match_probe
from painmon_models.errors import ModelError
from painmon_models.model import Calibration, Classifier, Model, Noise, Verdict
from painmon_models.personal import OWN, ResponsePrior, chance_at, p_value, personalise
from painmon_models.response import Evidence, time_course, wide_basis

if TYPE_CHECKING:
    from painmon.cohorts.finding import Run

SIGNIFICANCE = 0.01
FEWEST_TRIALS = 3
_STIMULUS_S, _RECOVERY_S = 5, 25
_APART_S = 15
_NOISE_WORTH_S = 400  # the probe may be put on again before the case, so the case soon outweighs it


@dataclass(frozen=True, eq=False)
class MeanResponse:
    """The whole forehead's response and its 95% interval, each (time, HbO or HbR)."""

    time_s: Floats
    mean_um: Floats
    low_um: Floats
    high_um: Floats


@dataclass(frozen=True, eq=False)
class CalibrationResult:
    model: Model
    response: MeanResponse


def calibrate(
    model: Model, runs: Sequence["Run"], pain: Sequence[str], case_code: str | None, seed: int = 0
) -> CalibrationResult:
    """Learn the patient's noise, test for a response and, if it helps, personalise the weights."""
    prepared = prepare(runs, pain, model.recipe.low_pass_hz)
    names = ", ".join(run.name for run in runs)
    check_labels(prepared, pain, names)
    try:
        return calibrate_prepared(model, prepared, case_code, seed)
    except InputError as error:
        raise InputError(f"{names}: {error}") from error


def calibrate_prepared(
    model: Model, runs: Sequence[PreparedRun], case_code: str | None, seed: int = 0
) -> CalibrationResult:
    components, montage = model.recipe.components, runs[0].montage
    if components is None:
        raise ModelError("Only a `bedside` model can be calibrated. Train one without --recipe.")
    spaced = [replace(_on(montage, run), noxious_s=_apart(run.noxious_s)) for run in runs]
    stage, basis = BedsideFeatures(model.recipe, montage), wide_basis(waveforms())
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
    if responds and model.card.matched_threshold is not None:
        threshold = max(threshold, chance_at(personal, response, model.card.matched_threshold))

    mean_um, error_um = (np.vstack([[0, 0], part]) for part in time_course(evidence, waveforms()))
    seconds = stage.noise.seconds
    calibration = Calibration(
        case_code=case_code,
        verdict=verdict,
        summary=_summary(verdict, len(trials), p, mean_um[:, 0]),
        p_value=p,
        trials=len(trials),
        simulated=any(run.simulated for run in runs),
        threshold=threshold,
        montage=stored(montage),
        cohort_membership=cohort.membership,
        response=np.linalg.solve(root.T, response.mean) if responds else None,
        noise=Noise(
            covariance=stage.noise.covariance(),
            seconds=seconds * min(1, _NOISE_WORTH_S / seconds.max()),
        ),
    )
    classifier = personal if responds else cohort
    time_s = np.arange(WINDOW_S + 1.0)
    return CalibrationResult(
        Model(recipe=model.recipe, classifier=classifier, card=model.card, calibration=calibration),
        MeanResponse(time_s, mean_um, mean_um - 1.96 * error_um, mean_um + 1.96 * error_um),
    )


def _on(montage: Montage, run: PreparedRun) -> PreparedRun:
    """The run with its pairs in `montage`'s order, matched by place or, failing that, by name."""
    places = match_probe(run.montage.monitored, montage.monitored)
    same_names = [p.name for p in run.montage.pairs] == [p.name for p in montage.pairs]
    same_light = run.montage.probe.wavelengths_nm == montage.probe.wavelengths_nm
    if not (same_light and (places or same_names)):
        raise InputError("These runs use different channels. Calibrate on runs from one probe.")
    return replace(run, montage=montage, seconds=run.seconds.of_pairs(places)) if places else run


def _apart(onsets_s: Floats) -> Floats:
    """The first of each train of marks. Its windows share their noise, which would add up to a
    response if each counted as a trial."""
    kept: list[float] = []
    for onset_s in onsets_s:
        if not kept or onset_s - kept[-1] >= _APART_S:
            kept.append(onset_s)
    return np.array(kept)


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


def _rests(runs: Sequence[PreparedRun], tables: Sequence[Floats]) -> list[Floats]:
    """Every way of tiling the no-stimulus time with windows that do not overlap."""
    quiet = []
    for run, table in zip(runs, tables, strict=True):
        free = np.isfinite(table[:, 0])
        for onsets_s, lasting_s in ((run.noxious_s, _RECOVERY_S), (run.other_s, _STIMULUS_S)):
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
