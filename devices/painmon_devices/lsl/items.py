"""What the acquisition thread hands to its consumer, in the order it happened."""

from dataclasses import dataclass
from enum import StrEnum

from painmon_devices.recording import Chunk, Event, SignalInfo


@dataclass(frozen=True)
class Identity:
    """What a sender keeps when it restarts."""

    name: str
    source_id: str
    host: str


@dataclass(frozen=True)
class Connected:
    """Comes once, before any sample. Later senders are joined only if they match it."""

    identity: Identity
    info: SignalInfo


@dataclass(frozen=True, eq=False)
class Samples:
    """Light in sample time, and when it arrived by `time.monotonic`."""

    chunk: Chunk
    arrived_s: float


class NoticeKind(StrEnum):
    """What can happen to a stream in mid-case."""

    LOST = "lost"
    """The sender has gone, or has fallen silent."""
    RECONNECTED = "reconnected"
    """Samples flow again, which ends `LOST`, `DIFFERENT_DEVICE` and `AMBIGUOUS`."""
    DIFFERENT_DEVICE = "different_device"
    AMBIGUOUS = "ambiguous"
    GAP = "gap"
    RATE = "rate"
    CLOCK_STEP = "clock_step"
    MARKERS = "markers"
    """A marker stream was joined, or was left alone."""


@dataclass(frozen=True)
class StreamNotice:
    """Something to show and record, at a sample time."""

    kind: NoticeKind
    time_s: float
    message: str


@dataclass(frozen=True)
class Failed:
    """The last item: an `InputError` if no stream could be joined, otherwise a crash."""

    error: Exception


Item = Connected | Samples | Event | StreamNotice | Failed


@dataclass(frozen=True)
class Resume:
    """The case to carry on. With no `identity`, any sender of the same signal will do."""

    info: SignalInfo
    time_s: float
    """The case's sample time now. The wait for the first new sample is added to it."""
    identity: Identity | None = None
