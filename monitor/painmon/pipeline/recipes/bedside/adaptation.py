"""How the `bedside` recipe follows a patient: their response, their clusters and their limit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from painmon.pipeline.recipes.bedside.courses import BRIEF, RISE, WINDOW_S, course_for
from painmon.pipeline.recipes.bedside.sequence import RIVALS
from painmon.pipeline.recipes.bedside.stage import BedsideStage, brief_features
from painmon.pipeline.recipes.recipe import Adaptation, Trial
from painmon_models.arrays import Floats
from painmon_models.hblr.prediction import predict
from painmon_models.model import Classifier, Model, Verdict
from painmon_models.personal import Belief, personalised, size_of
from painmon_models.response import COMPONENTS, Evidence

MARK_ERROR_S = 3
"""A mark made by hand may be this early or late."""
_EVIDENCE = np.linspace(-3, 15, 73)
_BRIEF_FEATURES = np.array([brief_features(each) for each in _EVIDENCE])
_VISIBLE_EVERY_S = 10
# A filter matched to the patient also finds more of their small responses to innocuous stimuli.
_OWN_LIMIT_ODDS, _HALF_OWN_TRIALS = 2.5, 2
# An interval takes this power of a window's doubt, which is cautious by design: with it, 90% of
# intervals hold zero in real recordings where nothing was done.
_DOUBT_IN_INTERVAL = 0.5
# Doubt up to this is what noise gives by chance. Marks are learnt without it, or it would cost a
# fifth of the patients who could be armed.
_ORDINARY_DOUBT = 1.5
_RIVAL_MARGIN = 1.5  # with which a scalp response alone arms under 1 simulated patient in 30
_NO_SHORT_PAIRS = (
    "No short pairs: a change in the scalp or in blood pressure can read as a response"
)


def limit_for(model: Model, trials: int) -> float:
    """The limit that keeps the cohort's rate of false alerts, after learning from these trials."""
    return _raised(model.card.threshold, _OWN_LIMIT_ODDS ** (trials / (trials + _HALF_OWN_TRIALS)))


def _raised(limit: float, odds: float) -> float:
    return limit if odds == 1 else limit * odds / (limit * odds + 1 - limit)


class _Seen(NamedTuple):
    """A marked event, as the stage saw it."""

    possible: Evidence
    """For each onset and course that it may have had."""
    cortex: Evidence
    rivals: Evidence
    features: Floats
    """These three are of its window as marked."""


class _Tally(NamedTuple):
    """What the events so far add up to."""

    belief: Belief
    cortex: Evidence
    rivals: Evidence
    log_e: float = 0.0

    def after(self, seen: _Seen, first: Belief) -> "_Tally":
        belief = self.belief.given(seen.possible)
        cortex, rivals = self.cortex.plus(seen.cortex), self.rivals.plus(seen.rivals)
        log_e = belief.log_evidence - first.log_evidence
        # Stimuli move the scalp too, and a little of that passes for cortex. While rival causes
        # explain as much, there is no evidence. Lowering an e-value keeps it valid.
        return _Tally(
            belief,
            cortex,
            rivals,
            log_e if cortex.power() > rivals.power() + _RIVAL_MARGIN else min(log_e, 0),
        )


class BedsideAdaptation(Adaptation):
    measuring_s = WINDOW_S + MARK_ERROR_S + 1

    def __init__(self, model: Model, stage: BedsideStage, belief: Belief) -> None:
        super().__init__(model)
        self._stage = stage
        self._trials: list[Trial] = []
        self._tallies = [_Tally(belief, Evidence.none(COMPONENTS), Evidence.none(RIVALS))]
        """Before any trial, and after each."""
        self._visible_for, self._visible_um = (-1, math.nan), math.nan
        self._first = stage.expected
        self._use(model.classifier, model.threshold)
        verdict = model.calibration.verdict if model.calibration else None
        self.can_arm = verdict is not Verdict.NOT_SPECIFIC
        self.caveat = "" if any(pair.is_short for pair in stage.montage.pairs) else _NO_SHORT_PAIRS

    @property
    def limit(self) -> float:
        return _raised(self._limit, self._stage.limit_odds)

    @property
    def responding(self) -> bool:
        return self._stage.log_odds > 0

    def visible_um(self, limit: float) -> float:
        occasion = self._stage.second // _VISIBLE_EVERY_S, limit
        if occasion != self._visible_for:
            evidence = float(np.interp(limit, self._readings, _EVIDENCE))
            self._visible_for, self._visible_um = occasion, self._stage.visible_um(evidence)
        return self._visible_um

    def measure(self, ago_s: float, duration_s: float) -> Trial | None:
        stage, ended_s = self._stage, round(ago_s - WINDOW_S)
        if (marked := stage.window(ended_s)) is None:
            return None
        course = course_for(duration_s)
        size_um, error_um = size_of(marked.evidence.of(course), stage.settings.typical_um)
        shifted = [stage.window(ended_s + by_s) for by_s in range(-MARK_ERROR_S, MARK_ERROR_S + 1)]
        possible = [course] if duration_s else [BRIEF, RISE]
        readings = [
            each.evidence.of(kind).times(min(each.doubt, _ORDINARY_DOUBT))
            for each in shifted
            if each
            for kind in possible
        ]
        return Trial(
            size_um=-stage.hbo_sign * size_um,
            error_um=error_um / marked.doubt ** ((1 - _DOUBT_IN_INTERVAL) / 2),
            evidence=_Seen(
                Evidence.stack(readings),
                marked.evidence.of(course),
                marked.rivals.of(course),
                marked.features,
            ),
        )

    def learn(self, trials: Sequence[Trial]) -> list[float]:
        same = 0
        while same < min(len(trials), len(self._trials)) and trials[same] is self._trials[same]:
            same += 1
        if same < max(len(trials), len(self._trials)):
            self._trials, self._tallies = list(trials), self._tallies[: same + 1]
            for trial in trials[same:]:
                self._tallies.append(
                    self._tallies[-1].after(trial.evidence, self._tallies[0].belief)
                )
            self._personalise()
        return [each.log_e for each in self._tallies[1:]]

    def _personalise(self) -> None:
        model, belief = self.model, self._tallies[-1].belief
        if not self._trials:
            self._stage.expected = self._first
            self._use(model.classifier, model.threshold)
            return
        self._stage.expected = belief.expectation()
        features = np.array([trial.evidence.features for trial in self._trials])
        classifier = personalised(model.classifier, model.cohort_membership, belief, features)
        trials = len(self._trials) + (model.calibration.trials if model.calibration else 0)
        self._use(classifier, limit_for(model, trials))

    def _use(self, classifier: Classifier, limit: float) -> None:
        self.classifier, self._limit = classifier, limit
        self._readings = np.maximum.accumulate(predict(classifier, _BRIEF_FEATURES)[:, 0])
        self._visible_for = -1, math.nan
