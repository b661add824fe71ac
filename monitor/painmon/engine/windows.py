"""From graded seconds to each window's features, or the reason it has none."""

from painmon.engine.reading import Status
from painmon.pipeline.arrays import Floats
from painmon.pipeline.frontend.chain import Seconds
from painmon.pipeline.frontend.quality import Condition
from painmon.pipeline.recipes.recipe import FeatureStage

_STATUS: dict[int, Status] = {
    Condition.WHOLE: Status.OK,
    Condition.PARTIAL: Status.DEGRADED,
    Condition.SETTLING: Status.SETTLING,
    Condition.UNSTABLE: Status.UNSTABLE,
    Condition.MOTION: Status.MOTION,
    Condition.SATURATED: Status.SATURATED,
    Condition.NO_PULSE: Status.NO_PULSE,
    Condition.DARK: Status.DARK_WAVELENGTH,
    Condition.LOOPING: Status.LOOPING,
    Condition.OFF: Status.PROBE_OFF,
    Condition.NO_DATA: Status.NO_DATA,
}
_NUMBERED = (Status.OK, Status.DEGRADED)
_CLEAN = (*_NUMBERED, Status.SETTLING)


def next_window(
    stage: FeatureStage, seconds: Seconds, index: int, withheld: bool = False
) -> tuple[Status, Floats | None]:
    """Give `stage` one second. Live use, scoring, calibration and training all come this way."""
    status = _STATUS[seconds.condition.item(index)]
    clean = status in _CLEAN
    features = stage.step(
        seconds.haemoglobin_um[index],
        seconds.weight[index],
        seconds.trusted[index],
        clean and not withheld,
    )
    if withheld and (clean or status is Status.UNSTABLE):
        return Status.WITHHELD, None
    if not clean:
        return status, None
    if stage.clean_s < stage.needed_s:
        return Status.BASELINE, None
    if features is None or status not in _NUMBERED:
        return Status.SETTLING, None
    return (Status.UNSTABLE, None) if stage.unstable else (status, features)
