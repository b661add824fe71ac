"""The `bedside` recipe at work on one patient: innovations in, the odds of a stimulus out.

A window's two features are log Bayes factors. The first is for a stimulus at any time in the last
20 s. The second is for a brief one at the window's start, from its signed Morlet coefficients
projected on the expected response; it is the keener of the two for responses too small to alert.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from painmon.pipeline.frontend.optics import haemoglobin_matrix
from painmon.pipeline.layout import from_stored, patterns, same_inputs
from painmon.pipeline.morlet import morlet_basis
from painmon.pipeline.recipes.bedside import courses, sequence
from painmon.pipeline.recipes.bedside.courses import (
    AGES,
    BRIEF,
    FULL_WINDOW,
    SLOTS,
    WINDOW_S,
    YOUNGEST,
)
from painmon.pipeline.recipes.bedside.innovations import Innovations
from painmon.pipeline.recipes.bedside.noise import TERMS, rows_of
from painmon.pipeline.recipes.bedside.sequence import HISTORY_S, RIVALS, TAIL_SHARE
from painmon.pipeline.recipes.bedside.settings import Settings
from painmon_devices.probe import Montage
from painmon_models.arrays import Flags, Floats
from painmon_models.personal import SIZES, Expectation
from painmon_models.response import COMPONENTS, Evidence, peak_um

# Each feature tends to these, beyond which the model's own errors outweigh its evidence.
_SEQUENCE_BOUNDS, _WINDOW_BOUNDS = (-3.0, 5.0), (-2.5, 3.5)
_ONE_ONSET_MORE = 3.0  # by which a brief response's own onset beats the sum over all, as a log
_REFIT_S = (10, 100)  # the least and the most, between which it is a twelfth of the signal so far
_FIRST_JUDGED_S = 25  # of clean signal, before which the noise model is too young to judge by
_SPARED_BEFORE_S, _SPARED_AFTER_S, _RISING = 12, 10, 0.2  # around each second of rising log odds
_LEAST_SPARED_POWER = 6.0  # of a window that is spared before it has filled
_MOST_UNCLEAN_S = 4  # in a window that is measured, as in one that has a number
_PATTERN_DRIFT = 0.1  # of the cohort's variance in shape, which no learning takes away
_CORTICAL_PATTERNS = 4  # the mean response and its three departures in place


class Window(NamedTuple):
    """One 20 s window, in the recipe's own components and for each course that has an onset."""

    evidence: Evidence
    rivals: Evidence
    doubt: float
    """By how much the evidence was tempered, beyond the noise that was measured."""
    features: Floats


@cache
def waveforms() -> Floats:
    """The signed Morlet waveforms from which a response's time course is built."""
    return morlet_basis(np.arange(1.0, WINDOW_S + 1), 8)


class BedsideStage:
    width = 2

    def __init__(
        self, montage: Montage, components: Floats, settings: Settings, baseline_s: int
    ) -> None:
        self.montage, self.settings, self._baseline_s = montage, settings, baseline_s
        self._settings, self._prior = settings.as_record(), sequence.prior_log_odds(settings)
        self._history = np.zeros(HISTORY_S, sequence.WINDOW)
        self.second = 0
        self.expected = Expectation.of_cohort()
        """The response to look for, from the next second on."""
        self.restart()
        self.hbo_sign = math.copysign(1, peak_um(components))
        """Whether the recipe's response is a rise or a fall."""
        unit = components / abs(peak_um(components))
        self._lengthening = courses.lengthening(unit[0, :, 0, 0])
        designs = np.concatenate([self.lay_out(unit), self._rivals(unit[0, :, 0, 0])], 1)
        self._designs = designs.T.reshape(designs.shape[-1], -1)
        """(term x input, response x age)"""

    def restart(self) -> None:
        self.needed_s, self.clean_s = self._baseline_s, 0
        self.innovations = Innovations(self.montage, self.settings)
        self._states = sequence.at_rest()
        self._states["second"], self._states["size_um"] = self.second, self._sizes_um
        self._filters = np.zeros((0, 0), np.float32)
        self._found = Evidence.none(COMPONENTS)
        self._mixed_for: Expectation | None = None
        self._refit_at, self._sparing_s, self._youth = self.second + _REFIT_S[0], 0, 1.0
        self._judging, self.log_odds = False, self._prior
        self.limit_odds = max(self.settings.first_tail_ratio, 1.0)
        """At least 1: multiplies the odds at the limit, as this patient's outliers are commoner."""

    @property
    def _sizes_um(self) -> Floats:
        return self.settings.typical_um * SIZES

    def recall(self, montage: dict[str, Any], covariance: Floats, seconds: Floats) -> None:
        """Begin with a calibration's noise if it is this montage's, however it was numbered."""
        if same_inputs(from_stored(montage), self.montage):
            self.innovations.noise.restore(covariance, seconds)
            self.needed_s = WINDOW_S

    def step(
        self, haemoglobin_um: Floats, weight: Floats, trusted: Flags, learn: bool
    ) -> Floats | None:
        innovations, before = self.innovations, self.log_odds
        if self._mixed_for is not self.expected and self._judging:
            self._design()
        changed, worth, stray, shock = innovations.step(haemoglobin_um, weight, trusted, learn)
        self.clean_s += learn
        self.second += 1
        judged = self._judging and self.clean_s > min(_FIRST_JUDGED_S, self.needed_s - 1)
        self.log_odds, window_evidence, match = sequence.advance(
            innovations.white,
            worth * judged,
            stray,
            shock * self._youth,
            learn and judged,
            learn and judged and innovations.is_grown,
            self._filters,
            self._states,
            self._settings,
            self._history,
        )
        self._spare(before, match)
        if changed or self.second >= self._refit_at:
            self._refit()
        if self.clean_s < self.needed_s or not self._judging:
            return None
        return features_of(self.log_odds - self._prior, window_evidence)

    def lay_out(self, responses: Floats) -> Floats:
        """What responses would add to this probe's rows: (age, response, term x input)."""
        in_inputs = self.innovations.pooling @ patterns(self.montage, self.settings.reach_mm)
        levels_um = np.einsum("rtcp,np->trnc", responses, in_inputs)
        return _rows(levels_um.reshape(WINDOW_S, len(responses), -1))

    def weigh(self, designs: Floats, duration_s: float) -> Evidence:
        """The latest window's evidence for any responses that were laid out, at this duration."""
        course = courses.course_for(duration_s)
        ages = self._lengthening[FULL_WINDOW[course] : YOUNGEST[course] + 1][::-1]
        white, weight = self.innovations.latest(WINDOW_S)
        whitened = np.tensordot(ages, designs @ self.innovations.whitener.white.T, 1)
        weight = weight / self._states["variance"][0, 0] / self._youth
        weighted = whitened * weight[:, None, None]
        return Evidence(
            np.einsum("ari,ai->r", weighted, white),
            np.tensordot(weighted, whitened, ((0, 2), (0, 2))),
        )

    def window(self, ago_s: int = 0) -> Window | None:
        """The window that ended this long ago, if its signal was clean and is still kept."""
        last = self.second - 1 - ago_s
        if ago_s < 0 or last < WINDOW_S or ago_s + WINDOW_S > HISTORY_S:
            return None
        clean = self._history["clean"].take(range(last + 1 - WINDOW_S, last + 1), mode="wrap")
        kept = self._history[last % HISTORY_S]
        if clean.sum() < WINDOW_S - _MOST_UNCLEAN_S or not kept["information"][BRIEF, 0, 0]:
            return None
        log_odds, window_evidence = kept["features"].tolist()
        return Window(
            _unmixed(kept["score"], kept["information"], kept["unmix"].astype(float)),
            _unmixed(kept["rival_score"], kept["rival_information"], np.eye(RIVALS)),
            float(kept["doubt"]),
            features_of(log_odds - self._prior, window_evidence),
        )

    def visible_um(self, evidence: float) -> float:
        """The size of brief response whose evidence would pass this half the time."""
        return sequence.visible_um(self._states, self._settings, evidence + self._prior)

    def _spare(self, log_odds_before: float, match: float) -> None:
        """Keep what looks like a response from being learnt as noise."""
        settings, seconds = self.settings, 1
        if self.log_odds > max(settings.spared_log_odds, log_odds_before + _RISING):
            seconds, self._sparing_s = _SPARED_BEFORE_S, _SPARED_AFTER_S
        elif match > settings.spared_z:
            seconds = WINDOW_S
        elif self._sparing_s:
            self._sparing_s -= 1
        else:
            return
        self.innovations.spare(seconds, settings.spared_power / max(match**2, _LEAST_SPARED_POWER))

    def _rivals(self, hbo: Floats) -> Floats:
        """Changes in HbO, HbR and timing that short pairs share, and light at both wavelengths."""
        montage, pooling = self.montage, self.innovations.pooling
        light = np.array(
            [
                haemoglobin_matrix(montage.probe.wavelengths_nm, pair.distance_mm).sum(1)
                for pair in montage.pairs
            ]
        )
        light /= np.abs(light).max(1).min()
        head = np.ones((len(pooling), 1))
        shapes = [
            (hbo, head * [1, 0]),
            (hbo, head * [0, 0.5]),
            (2 * np.gradient(hbo), head * [1, -0.3]),
            (hbo, pooling @ light),
        ]
        levels_um = np.stack([np.outer(course, where) for course, where in shapes], 1)
        return _rows(self.settings.rival_um * levels_um)

    def _refit(self) -> None:
        innovations, settings, state = self.innovations, self.settings, self._states[0]
        innovations.refit(wait_s=WINDOW_S)
        learnt_s = innovations.noise.seconds.max()
        self._refit_at = self.second + int(min(max(learnt_s / 12, _REFIT_S[0]), _REFIT_S[1]))
        self._judging = innovations.sees_cortex
        if self._judging:
            self._youth = 1 + (settings.young_s / learnt_s) ** 2
            self._design()
        expected_s = TAIL_SHARE * (settings.limit_prior_s + state["null_s"])
        tail_s = TAIL_SHARE * settings.first_tail_ratio * settings.limit_prior_s + state["tail_s"]
        self.limit_odds = max(float(tail_s / expected_s), 1.0)

    def _design(self) -> None:
        """Whiten the response that is now expected, and lay it out over the slots."""
        white = self.innovations.whitener.white
        whitened = (white @ self._designs).reshape(len(white), -1, AGES)
        self.innovations.cortex = _span(whitened[:, :_CORTICAL_PATTERNS])
        whitened[:, :COMPONENTS] = self._remix() @ whitened[:, :COMPONENTS]
        if not self.innovations.sees_scalp:  # A change in the whole head is then a response.
            whitened[:, COMPONENTS:-1] = 0
        slots = np.matmul(whitened.reshape(-1, AGES), self._lengthening.T, dtype=np.float32)
        sequence.set_gains(slots.reshape(len(white), -1, SLOTS), self._states)
        self._filters = slots.reshape(len(white), -1)

    def _remix(self) -> Floats:
        """Turn the components into the expected response and the departures still in doubt.

        The expectation from marked events is the prior, and the responses found refine it.
        """
        state, expected, unmix = self._states[0], self.expected, self._states[0]["unmix"]
        more = _unmixed(state["found_score"], state["found_information"], unmix)
        self._found = self._found.plus(more, self.settings.unmarked_weight)
        if self._mixed_for and self._mixed_for.mean[0] != expected.mean[0]:
            self._found = Evidence.none(COMPONENTS)  # They were found with the other sign.
        state["found_score"] = state["found_information"] = 0
        state["size_share"], self._mixed_for = expected.size_share, expected
        mix = expected.mixing(self._found, _PATTERN_DRIFT)

        change = mix @ unmix
        state["score"][:COMPONENTS] = change @ state["score"][:COMPONENTS]
        sequence.transform(state["information"], change)
        state["unmix"] = np.linalg.inv(mix)
        return mix


def _rows(levels_um: Floats) -> Floats:
    """(second, response, input) levels as (age, response, term x input) rows."""
    rows = rows_of(courses.changes(levels_um).reshape(AGES, -1))
    rows = rows.reshape(AGES, TERMS, *levels_um.shape[1:]).swapaxes(1, 2)
    return rows.reshape(AGES, levels_um.shape[1], -1)


def _span(whitened: Floats) -> Floats:
    """Orthonormal rows for the main directions of (input, response, age) whitened responses."""
    mean = whitened[:, 0]
    second, first = np.linalg.eigh(mean.T @ mean)[1].T[-2:]
    directions = np.column_stack([mean @ second, whitened @ first]).T
    _, length, rows = np.linalg.svd(directions, full_matrices=False)
    return np.ascontiguousarray(rows[length > 1e-6 * length[0]], np.float64)


def _unmixed(score: Floats, lower: Floats, unmix: Floats) -> Evidence:
    information = lower + lower.mT * ~np.eye(len(unmix), dtype=bool)
    return Evidence(score @ unmix.T, unmix @ information @ unmix.T)


def features_of(evidence: float, window_evidence: float) -> Floats:
    return np.array(
        (_bounded(evidence, *_SEQUENCE_BOUNDS), _bounded(window_evidence, *_WINDOW_BOUNDS))
    )


def brief_features(evidence: float) -> Floats:
    """The features at the end of a brief response's window, if it gives this much evidence."""
    return features_of(evidence, evidence + _ONE_ONSET_MORE)


def _bounded(value: float, least: float, most: float) -> float:
    bound = most if value > 0 else least
    return bound * math.tanh(value / bound)
