"""From held-out patients' readings to figures, for each condition and for each patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from painmon.cohorts.evaluation.folds import REFUSED, Outcome, Readings
from painmon_models.metrics.detection import Detection, Estimate, score_detection
from painmon_models.model import Verdict

_ARMING = (Verdict.PERSONALISED, Verdict.COHORT)
NOT_POSSIBLE = "not_possible"
"""In place of a verdict, for a patient without the runs to be both calibrated and tested."""


@dataclass(frozen=True)
class PatientScore:
    """One patient under one condition. Alerts are at their own `limit`."""

    auc: float | None
    limit: float
    events: int
    found: float | None
    false_alerts_per_hour: float | None


@dataclass(frozen=True)
class PatientRow:
    code: str
    fold: int
    verdict: str | None
    uncalibrated: PatientScore
    calibrated: PatientScore | None


def conditions(outcomes: Sequence[Outcome]) -> dict[str, list[Readings]]:
    """The readings of the method under test, for each condition that has any patients."""
    pairs = [(each, each.calibrated) for each in outcomes if each.calibrated]
    groups = {
        "uncalibrated": [each.uncalibrated for each in outcomes],
        # Calibration is judged against the same patients, who may not be all of them.
        "uncalibrated_matched": [e.uncalibrated for e, _ in pairs if len(pairs) < len(outcomes)],
        "calibrated": [own for _, own in pairs],
        "calibrated_armed": [own for each, own in pairs if each.verdict in _ARMING],
    }
    return {name: patients for name, patients in groups.items() if patients}


def detection(patients: Sequence[Readings], false_alerts_per_hour: float, seed: int) -> Detection:
    """`at_threshold` is at each patient's own limit, and its `threshold` is their median."""
    # Once each reading is 1 above its patient's limit and 0 below it, one threshold serves all.
    alerts = [
        [replace(run, probability=(run.value > own.limit).astype(float)) for run in own.traces]
        for own in patients
    ]
    at_limits = score_detection(alerts, false_alerts_per_hour=None, threshold=0.5, seed=seed)
    assert at_limits.at_threshold
    point = replace(at_limits.at_threshold, threshold=median(own.limit for own in patients))
    traces = [own.traces for own in patients]
    pooled = score_detection(traces, false_alerts_per_hour=false_alerts_per_hour, seed=seed)
    return replace(pooled, at_threshold=point)


def patient_row(outcome: Outcome, fold: int) -> PatientRow:
    plain, own = outcome.uncalibrated, outcome.calibrated
    return PatientRow(outcome.code, fold, outcome.verdict, _alone(plain), own and _alone(own))


def count_verdicts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    verdicts = [each.verdict or NOT_POSSIBLE for each in outcomes]
    return {str(name): verdicts.count(name) for name in (*Verdict, REFUSED, NOT_POSSIBLE)}


def _alone(readings: Readings) -> PatientScore:
    scores = score_detection([readings.traces], threshold=readings.limit, resamples=0)
    point = scores.at_threshold
    assert point
    auc, found, false_alerts = map(_value, (scores.auc, point.found, point.false_alerts_per_hour))
    return PatientScore(auc, readings.limit, scores.events, found, false_alerts)


def _value(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None
