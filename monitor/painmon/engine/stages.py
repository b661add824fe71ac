"""The feature stage for a model, with whatever its calibration learnt."""

from painmon.engine.montage import own_montage
from painmon.pipeline.bedside import BedsideFeatures
from painmon.pipeline.features import FeatureStage, feature_stage
from painmon_devices.probe import Montage
from painmon_models.model import Model


def stage_for(model: Model, montage: Montage, recall_noise: bool = True) -> FeatureStage:
    calibration = model.calibration
    if calibration is None or calibration.noise is None:
        return feature_stage(model.recipe, montage)
    stage = BedsideFeatures(model.recipe, montage, calibration.response)
    if recall_noise and _same_pairs(own_montage(model), montage):
        stage.start_from(calibration.noise.covariance, calibration.noise.seconds)
    return stage


def _same_pairs(a: Montage, b: Montage) -> bool:
    def shape(montage: Montage) -> list[tuple[str, int]]:
        return [(pair.name, round(pair.distance_mm)) for pair in montage.pairs]

    return shape(a) == shape(b) and a.probe.wavelengths_nm == b.probe.wavelengths_nm
