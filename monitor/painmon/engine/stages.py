"""The feature stage for a model, with whatever its calibration learnt."""

from painmon.engine.montage import own_montage
from painmon.pipeline.layout import by_place
from painmon.pipeline.recipes.bedside.stage import BedsideFeatures
from painmon.pipeline.recipes.recipe import FeatureStage, feature_stage
from painmon_devices.probe import Montage
from painmon_devices.selection import match_probe
from painmon_models.model import Model


def stage_for(model: Model, montage: Montage, recall_noise: bool = True) -> FeatureStage:
    calibration = model.calibration
    if calibration is None or calibration.noise is None:
        return feature_stage(model.recipe, montage)
    stage = BedsideFeatures(model.recipe, montage, calibration.response)
    if recall_noise and same_inputs(own_montage(model), montage):
        stage.start_from(calibration.noise.covariance, calibration.noise.seconds)
    return stage


def same_inputs(a: Montage, b: Montage) -> bool:
    """Whether what was learnt on one holds for the other, however their optodes are numbered."""
    places = match_probe(a.monitored, b.monitored)
    return (
        places is not None
        and [places[index] for index in by_place(b)] == by_place(a).tolist()
        and a.probe.wavelengths_nm == b.probe.wavelengths_nm
    )
