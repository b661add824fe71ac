"""What the display is told of a calibration in mid-case."""

from dataclasses import dataclass
from enum import StrEnum

from painmon.pipeline.recipes.recipe import CalibrationResult


class CalibrationStep(StrEnum):
    """How far a calibration has got."""

    COLLECTING = "collecting"
    FITTING = "fitting"
    DONE = "done"
    FAILED = "failed"


@dataclass(frozen=True)
class Prompt:
    """The stimulus to get ready for or, once `starts_in_s` is 0, to give."""

    label: str
    starts_in_s: float
    ends_in_s: float


@dataclass(frozen=True, eq=False)
class CalibrationState:
    """What the calibration page draws."""

    stage: CalibrationStep
    message: str
    """What to do, the verdict in plain words, or why it failed."""
    given: int
    """Stimuli so far."""
    planned: int | None
    """None where stimuli come as LSL markers."""
    prompt: Prompt | None = None
    result: CalibrationResult | None = None
