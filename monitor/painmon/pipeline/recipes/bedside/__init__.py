"""The default recipe: a matched filter for the cohort's response, in the patient's own noise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from painmon.pipeline.recipes.bedside.calibration import Learnt, calibrate
from painmon.pipeline.recipes.bedside.stage import BedsideFeatures, waveforms, weigh_trials
from painmon.pipeline.recipes.recipe import BaseRecipe, CalibrationResult, Patient
from painmon_devices.probe import Montage
from painmon_models.arrays import Floats
from painmon_models.hblr.selection import Hyperparameters
from painmon_models.metrics.detection import alert_threshold, score_detection
from painmon_models.model import Array, Calibration, Model
from painmon_models.response import RESPONSE_SHAPE, Evidence, fit_components, wide_basis

# The matched filter and the energy carry the cohort's response; the rest only refine it.
_EMPHASIS = (100, 1, 1, 1, 1, 1, 1, 10)
_Z_SCALE = 10.0  # squeezes the matched filter's output between 0 and 1, to be scored


class Recipe(BaseRecipe):
    name: Literal["bedside"] = "bedside"
    memory_s: float = Field(default=1500, ge=60)
    """The time constant with which the patient's noise is forgotten."""
    components: Array = Field(default_factory=lambda: wide_basis(waveforms())[:1])
    """(component, *RESPONSE_SHAPE): the cohort's mean response, then the ways in which patients
    depart from it, each one standard deviation long."""
    matched_threshold: float | None = None
    """The matched filter's output that gives the card's rate of false alerts."""

    choices: ClassVar = [Hyperparameters(k, v, _EMPHASIS) for k in (1, 2, 4) for v in (0.01, 0.1)]
    learns_features: ClassVar = True
    calibrates: ClassVar = True

    def stage(self, montage: Montage, calibration: Calibration | None = None) -> BedsideFeatures:
        learnt = Learnt(**calibration.learnt) if calibration else Learnt()
        stage = BedsideFeatures(
            montage, self.components, self.baseline_s, self.memory_s, own=learnt.response
        )
        if calibration and learnt.noise:
            stage.recall(calibration.montage, learnt.noise.covariance, learnt.noise.seconds)
        return stage

    def check(self, model: Model) -> None:
        count = len(self.components)
        if self.components.shape[1:] != RESPONSE_SHAPE or model.classifier.mean.size != count + 2:
            raise ValueError("its weights do not fit its recipe")
        if calibration := model.calibration:
            own = Learnt(**calibration.learnt).response
            clusters = len(calibration.cohort_membership) + (own is not None)
            if clusters != len(model.membership) or (own is not None and own.shape != (count,)):
                raise ValueError("its calibration does not fit its weights")

    def evidence(self, runs: Patient) -> Evidence:
        total = Evidence.none(len(wide_basis(waveforms())))
        for run, stage in self.staged([r for r in runs if r.is_rest or len(r.trace.noxious_s)]):
            weigh_trials(stage, run, total)
        return total

    def fitted(self, evidence: Sequence[Evidence]) -> Self:
        return self.model_validate(dict(self, components=fit_components(evidence, waveforms())))

    def validated(
        self, patients: Sequence[tuple[Patient, Sequence[Floats]]], false_alerts_per_hour: float
    ) -> tuple[Self, float | None]:
        # A fold's classifier learns from features that its held-out patients helped to shape. The
        # matched filter owes them nothing, so it bounds the AUC that can arm alerts.
        from scipy.special import ndtr, ndtri

        matched = [
            [
                replace(run.trace, probability=ndtr(table[:, 0] / _Z_SCALE))
                for run, table in zip(runs, tables, strict=True)
            ]
            for runs, tables in patients
        ]
        threshold = _Z_SCALE * ndtri(max(alert_threshold(matched, false_alerts_per_hour), 0.5))
        auc = score_detection(matched, resamples=0).auc
        recipe = self.model_copy(update={"matched_threshold": float(threshold)})
        return recipe, auc.value if auc else None

    def calibrate(self, model: Model, runs: Patient, seed: int, **facts: Any) -> CalibrationResult:
        stage = self.stage(runs[0].montage)
        return calibrate(model, stage, self.matched_threshold, runs, seed, **facts)
