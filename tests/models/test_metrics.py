import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from painmon_models.errors import ModelError
from painmon_models.metrics.detection import (
    Trace,
    alert_threshold,
    auc,
    reliability,
    score_detection,
)


def trace(seconds, readings=(), noxious=(), other=(), start_s=0, rest=0.0):
    """Readings at 1, 2, ... `seconds`, all `rest` but for those given as {second: value}."""
    probability = np.full(seconds, rest)
    for second, value in dict(readings).items():
        probability[second - 1] = value
    return Trace(
        np.arange(1.0, seconds + 1), probability, np.array(noxious), np.array(other), start_s
    )


def random_trace(rng):
    """Tied and missing readings, with onsets before the start, between seconds and at the end."""
    time_s = np.arange(1.0, 601)
    onsets_s = np.cumsum(rng.integers(100, 240, 12) / 2)
    is_noxious = (rng.random(12) < 0.6) | (np.arange(12) == 2)
    probability = (rng.random(600) ** 6).round(2)
    probability[rng.random(600) < 0.1] = np.nan
    return Trace(time_s, probability, onsets_s[is_noxious], onsets_s[~is_noxious], 100)


class BruteForce:
    """The definitions, second by second."""

    def __init__(self, runs):
        self.quiet, self.noxious, self.other, self.responses = [], [], [], []
        for run in runs:
            seconds = zip(run.time_s, np.nan_to_num(run.probability), strict=True)
            seconds = [(t, p) for t, p in seconds if t >= run.start_s]
            self.quiet.append(
                [(t, p) for t, p in seconds if not any(0 <= t - s <= 45 for s in run.noxious_s)]
            )
            for onsets, readings in (
                (run.noxious_s, self.noxious),
                (run.other_s, self.other),
            ):
                for s in onsets[(onsets >= run.start_s) & (onsets <= 580.5)]:
                    readings.append(min(seconds, key=lambda pair: abs(pair[0] - s - 20))[1])
                    if readings is self.noxious:
                        self.responses.append([(t - s, p) for t, p in seconds if 5 <= t - s <= 25])
        self.negatives = [p for run in self.quiet for _, p in run]

    def rate(self, threshold):
        alerts = 0
        for run in self.quiet:
            last = -np.inf
            for t, p in run:
                if p > threshold and t - last >= 20:
                    alerts, last = alerts + 1, t
        return alerts * 3600 / len(self.negatives)

    def delays(self, threshold):
        passed = [[t for t, p in response if p > threshold] for response in self.responses]
        return [times[0] for times in passed if times]


def sklearn_auc(positive, negative):
    return roc_auc_score([1] * len(positive) + [0] * len(negative), [*positive, *negative])


@given(seed=st.integers(0, 10_000), rate=st.sampled_from([0.0, 2.0, 25.0, 90.0, 500.0]))
def test_every_figure_equals_its_definition(seed, rate):
    rng = np.random.default_rng(seed)
    patients = [[random_trace(rng)], [random_trace(rng), random_trace(rng)]]
    oracle = BruteForce([run for runs in patients for run in runs])
    score = score_detection(patients, false_alerts_per_hour=rate, threshold=0.7, resamples=0)

    assert score.events == len(oracle.noxious)
    assert score.quiet_hours == pytest.approx(len(oracle.negatives) / 3600)
    assert score.auc.value == pytest.approx(sklearn_auc(oracle.noxious, oracle.negatives))
    if oracle.other:
        expected = sklearn_auc(oracle.noxious, oracle.other)
        assert score.noxious_against_other_auc.value == pytest.approx(expected)
    assert score.quiet_above_half.value == pytest.approx(np.mean(np.array(oracle.negatives) > 0.5))
    lowest = min(level for level in set(oracle.negatives) if oracle.rate(level) <= rate)
    assert score.at_rate.threshold == alert_threshold(patients, rate) == lowest
    for point in (score.at_threshold, *score.curve.values()):
        delays = oracle.delays(point.threshold)
        assert point.false_alerts_per_hour.value == pytest.approx(oracle.rate(point.threshold))
        assert point.found.value == pytest.approx(len(delays) / len(oracle.responses))
        assert (point.delay_s and point.delay_s.value) == (np.median(delays) if delays else None)


def test_intervals_equal_those_from_scoring_each_resample_afresh():
    rng = np.random.default_rng(0)
    patients = [[random_trace(rng)] for _ in range(6)]
    settings = {"false_alerts_per_hour": 60, "threshold": 0.8}
    draws = np.random.default_rng(3).multinomial(6, [1 / 6] * 6, 40)
    afresh = [
        score_detection([patients[i] for i in np.arange(6).repeat(row)], resamples=0, **settings)
        for row in draws
    ]
    score = score_detection(patients, resamples=40, seed=3, **settings)
    for pick in (
        lambda s: s.auc,
        lambda s: s.valid_share,
        lambda s: s.quiet_above_half,
        lambda s: s.at_rate.found,
        lambda s: s.at_rate.delay_s,
        lambda s: s.at_threshold.false_alerts_per_hour,
    ):
        expected = np.quantile([pick(one).value for one in afresh], [0.025, 0.975])
        assert [pick(score).low, pick(score).high] == pytest.approx(expected)


def test_a_case_worked_by_hand():
    # The burst at 100 s is before the start, 304 s is too early to find an event, and 345 s is not
    # yet quiet. The innocuous event's 0.7 and the 0.6 twenty seconds after it are false alerts.
    readings = {100: 1.0, 304: 0.9, 312: 0.8, 320: 0.65, 345: 0.9, 720: np.nan}
    readings |= {520: 0.7, 539: 0.7, 540: 0.6}
    run = trace(1171, readings, noxious=[300, 700], other=[500], start_s=180, rest=0.1)
    score = score_detection([[run]], false_alerts_per_hour=4, threshold=0.5)
    assert score.quiet_hours == 900 / 3600
    assert score.auc.value == (898 / 900 + 0) / 2
    assert score.valid_share.value == 991 / 992
    assert score.noxious_against_other_auc.value == 0
    assert score.at_threshold.false_alerts_per_hour.value == 8
    assert score.at_rate.threshold == 0.6
    assert (score.at_rate.found.value, score.at_rate.delay_s.value) == (0.5, 12)
    assert score.auc.low is None


def test_a_reading_that_stays_high_costs_an_alert_every_20_s():
    score = score_detection([[trace(3600, rest=0.9)]], threshold=0.5)
    assert score.at_threshold.false_alerts_per_hour.value == 180
    assert score.at_rate.threshold == 0.9
    assert (score.auc, score.at_rate.found) == (None, None)


def test_block_negatives_start_at_another_stimulus_or_10_s_from_every_noxious_one():
    run = trace(150, noxious=[30, 90], other=[60, 95, 120], start_s=21)
    starts_s = run.time_s[run.negative] - 20
    assert starts_s.tolist() == [*range(1, 21), *range(40, 81), 95, *range(100, 131)]


def test_block_designs_give_an_auc_and_a_threshold_but_no_false_alert_rate():
    onsets = np.arange(30, 390, 30)
    run = trace(420, dict.fromkeys(onsets[::2] + 20, 0.9), onsets[::2], onsets[1::2], rest=0.2)
    patients = [[trace(360), run]] * 2
    score = score_detection(patients, threshold=0.5)
    assert score.block_design
    assert (score.auc.value, score.at_threshold.found.value) == (1, 1)
    assert (score.at_rate, score.curve, score.at_threshold.false_alerts_per_hour) == (
        None,
        {},
        None,
    )
    assert alert_threshold(patients, 2) == 0.2


def test_block_runs_beside_continuous_ones_set_no_threshold():
    block = trace(420, noxious=np.arange(30, 390, 30), rest=0.9)
    score = score_detection([[block], [trace(3646, {120: 0.5}, noxious=[100], rest=0.1)]])
    assert not score.block_design
    assert (score.quiet_hours, score.at_rate.threshold, score.at_rate.found.value) == (1, 0.1, 1)


def test_a_burst_of_events_in_a_long_case_is_no_block_design():
    assert not trace(3600, noxious=np.arange(600, 900, 30)).is_block


def test_empty_runs_and_runs_without_readings_give_valid_json():
    patients = [[], [trace(0, noxious=[5])], [trace(300, noxious=[100], rest=np.nan)]]
    score = score_detection(patients, threshold=0.5)
    assert (score.auc.value, score.valid_share.value, score.at_rate.found.value) == (0.5, 0, 0)
    assert json.loads(json.dumps(asdict(score), allow_nan=False))["patients"] == 2
    assert reliability(patients, 0.1) == []


def test_bad_input_is_refused():
    with pytest.raises(ModelError, match="no runs"):
        score_detection([[]])
    with pytest.raises(ValueError, match="every second"):
        Trace(np.array([1.0, 3.0]), np.zeros(2), np.zeros(0), np.zeros(0))


def test_auc_counts_ties_as_half():
    rng = np.random.default_rng(0)
    positive, negative = rng.integers(1, 6, 30), rng.integers(0, 5, 70)
    assert auc(positive, negative) == pytest.approx(sklearn_auc(positive, negative))
    assert np.isnan(auc(positive, negative[:0]))


def test_readings_from_bayes_rule_lie_on_the_diagonal_under_their_prior():
    rng = np.random.default_rng(0)
    onsets = np.arange(100, 400_000, 100)
    evidence = rng.normal(size=400_100)
    evidence[onsets + 19] += 2
    probability = 1 / (1 + 4 * np.exp(2 - 2 * evidence))
    patients = [[Trace(np.arange(1.0, 400_101), probability, onsets, np.zeros(0))]]
    bins = reliability(patients, prior=0.2)
    assert len(bins) == 10
    assert sum(one.positives for one in bins) == len(onsets)
    assert max(abs(one.observed - one.predicted) for one in bins) < 0.04
    assert all(one.observed < one.predicted for one in reliability(patients, prior=0.02))
