"""What a user does in a live case. Each is a value, which the window sends and the case obeys."""

from dataclasses import dataclass
from enum import Enum, auto

from painmon.engine.controls import Control


class Touch(Enum):
    """Commands that need no more words."""

    ACKNOWLEDGE = auto()
    UNDO = auto()
    PAUSE_AUDIO = auto()
    RESUME_AUDIO = auto()
    CALIBRATE_ON_PROMPTS = auto()
    CALIBRATE_ON_MARKERS = auto()
    FINISH_CALIBRATION = auto()
    CANCEL_CALIBRATION = auto()


@dataclass(frozen=True)
class ChangeWithholding:
    """Change how long later marks and markers of this kind withhold the number."""

    kind: str
    by_s: float


@dataclass(frozen=True)
class SoundDevice:
    """Whether alerts can be heard."""

    present: bool


Command = Control | Touch | ChangeWithholding | SoundDevice
