"""How the `bedside` recipe follows a patient: their response, their clusters and their limit."""

import math
from collections.abc import Sequence

import numpy as np

from painmon.pipeline.recipes.bedside.courses import BRIEF, RISE, WINDOW_S, course_for
from painmon.pipeline.recipes.bedside.stage import LEAST_EVIDENCE, MOST_EVIDENCE, BedsideStage
from painmon.pipeline.recipes.recipe import Adaptation, Trial
from painmon_models.arrays import Floats
from painmon_models.hblr.prediction import predict
from painmon_models.model import Classifier, Model, Verdict
from painmon_models.personal import Belief, personalised, size_of
from painmon_models.response import Evidence

MARK_ERROR_S = 3
"""A mark made by hand may be this early or late."""
_EVIDENCE = np.linspace(LEAST_EVIDENCE, MOST_EVIDENCE, 45)
_VISIBLE_EVERY_S = 10
# A filter matched to the patient also finds more of their small responses to innocuous stimuli.
_OWN_MARGIN = 1.0
# An interval takes this power of a window's doubt, which is cautious by design: with it, 90% of
# intervals hold zero in real recordings where nothing was done.
_DOUBT_IN_INTERVAL = 0.5
_NO_SHORT_PAIRS = (
    "No short pairs: a change in the scalp or in blood pressure can read as a response"
)


def reading_at(classifier: Classifier, evidence: Floats) -> Floats:
    """The probability at each level of evidence, with the other feature at its mean."""
    features = np.column_stack([evidence, np.full(len(evidence), classifier.mean[1])])
    return predict(classifier, features)[:, 0]


def limit_for(model: Model, classifier: Classifier, limit_evidence: float) -> float:
    """The limit at which a personalised classifier gives the cohort's rate of false alerts."""
    evidence = limit_evidence + _OWN_MARGIN * classifier.membership[-1:]
    return max(model.card.threshold, float(reading_at(classifier, evidence)[0]))


class BedsideAdaptation(Adaptation):
    measuring_s = WINDOW_S + MARK_ERROR_S + 1

    def __init__(
        self, model: Model, stage: BedsideStage, belief: Belief, limit_evidence: float
    ) -> None:
        super().__init__(model)
        self._stage, self._limit_evidence = stage, limit_evidence
        self._trials: list[Trial] = []
        self._beliefs = [belief]
        """Before any trial, and after each."""
        self._visible_for, self._visible_um = (-1, math.nan), math.nan
        self._first = stage.expected
        self._use(model.classifier, model.threshold)
        verdict = model.calibration.verdict if model.calibration else None
        self.can_arm = verdict is not Verdict.NOT_SPECIFIC
        self.caveat = "" if any(pair.is_short for pair in stage.montage.pairs) else _NO_SHORT_PAIRS

    @property
    def limit(self) -> float:
        limit, odds = self._limit, self._stage.limit_odds
        return limit if odds == 1 else limit * odds / (limit * odds + 1 - limit)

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
        readings = [each.evidence.of(kind) for each in shifted if each for kind in possible]
        return Trial(
            size_um=-stage.hbo_sign * size_um,
            error_um=error_um / marked.doubt ** ((1 - _DOUBT_IN_INTERVAL) / 2),
            evidence=(Evidence.stack(readings), marked.features),
        )

    def learn(self, trials: Sequence[Trial]) -> list[float]:
        same = 0
        while same < min(len(trials), len(self._trials)) and trials[same] is self._trials[same]:
            same += 1
        if same < max(len(trials), len(self._trials)):
            self._trials, self._beliefs = list(trials), self._beliefs[: same + 1]
            for trial in trials[same:]:
                self._beliefs.append(self._beliefs[-1].given(trial.evidence[0]))
            self._personalise()
        return [each.log_evidence - self._beliefs[0].log_evidence for each in self._beliefs[1:]]

    def _personalise(self) -> None:
        model, belief = self.model, self._beliefs[-1]
        if not self._trials:
            self._stage.expected = self._first
            self._use(model.classifier, model.threshold)
            return
        self._stage.expected = belief.expectation()
        features = np.array([trial.evidence[1] for trial in self._trials])
        classifier = personalised(model.classifier, model.cohort_membership, belief, features)
        self._use(classifier, limit_for(model, classifier, self._limit_evidence))

    def _use(self, classifier: Classifier, limit: float) -> None:
        self.classifier, self._limit = classifier, limit
        self._readings = np.maximum.accumulate(reading_at(classifier, _EVIDENCE))
        self._visible_for = -1, math.nan
