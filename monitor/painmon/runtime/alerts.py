"""Which alerts are showing, and whether they have been acknowledged."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

AUDIO_PAUSE_S = 120.0


class Priority(IntEnum):
    """Low is steady cyan; medium is flashing yellow."""

    LOW = 1
    MEDIUM = 2


class AlertKind(StrEnum):
    """The pain alert, then the technical alerts from the most urgent down."""

    PAIN = "pain"
    PROCESSING_STOPPED = "processing_stopped"
    DIFFERENT_DEVICE = "different_device"
    NO_DATA = "no_data"
    PROBE_OFF = "probe_off"
    NOT_RECORDING = "not_recording"
    SATURATION = "saturation"
    MOTION = "motion"
    DISK_NEARLY_FULL = "disk_nearly_full"
    NO_SOUND_DEVICE = "no_sound_device"


@dataclass(frozen=True)
class Alert:
    """An alert that is showing."""

    kind: AlertKind
    since_s: float
    detail: str = ""
    """What to do about it, such as which optode to reseat."""
    acknowledged: bool = False
    active: bool = True
    """False for a pain alert whose response has passed, but which nobody has acknowledged."""

    @property
    def text(self) -> str:
        if self.kind is AlertKind.PAIN:
            return "Pain response"
        return self.kind.replace("_", " ").capitalize()

    @property
    def priority(self) -> Priority:
        urgent = self.kind in (AlertKind.PAIN, AlertKind.PROCESSING_STOPPED)
        return Priority.MEDIUM if urgent else Priority.LOW
