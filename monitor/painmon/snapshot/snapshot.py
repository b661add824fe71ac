"""Everything the window draws, for a live case and a replay alike.

A snapshot never changes, and in a blinded case it holds no probability at all. Times ending in
`_at_s` are on `time.monotonic`; all others are sample time.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from painmon.engine.marks import MarkedEvent
from painmon.engine.trend import Trend
from painmon.engine.withholding import WITHHOLD_S
from painmon.snapshot.alerts import Alert, AlertKind, Priority
from painmon.snapshot.calibration import CalibrationState
from painmon.snapshot.readout import Number as Number
from painmon.snapshot.signals import Signals as Signals
from painmon_models.model import Model

STALE_S = 2.5
"""A snapshot older than this is not believed."""


class Phase(StrEnum):
    """Where a case has got to."""

    WAITING = "waiting"
    """Starting up, or looking for the stream."""
    RUNNING = "running"
    ENDED = "ended"


@dataclass(frozen=True, eq=False)
class Comparison:
    """What another model says of a replayed case."""

    model: Model
    number: Number
    trend: Trend


@dataclass(frozen=True, eq=False)
class Playback:
    """The state of a replay. Its snapshots' trend and events cover the whole case."""

    duration_s: float
    playing: bool
    comparison: Comparison | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One moment of a case. Draw `snapshot.as_of(time.monotonic())`."""

    made_at_s: float
    phase: Phase
    case_code: str
    source: str
    """The stream's or the file's name."""
    model: Model
    limit: float
    number: Number
    trend: Trend
    time_s: float = 0.0
    simulated: bool = False
    replayed: bool = False
    blinded: bool = False
    events: tuple[MarkedEvent, ...] = ()
    """In time order."""
    alerts: tuple[Alert, ...] = ()
    """The most urgent first."""
    audio_pause_left_s: float = 0.0
    signals: Signals | None = None
    """None while no samples are coming."""
    sample_at_s: float | None = None
    """When the newest sample arrived."""
    latency_s: float = 0.0
    """From that arrival until the sample had been processed."""
    calibration: CalibrationState | None = None
    playback: Playback | None = None
    session: Path | None = None
    caption: str = ""
    """What the demo's script is doing, or that the case has just been resumed."""
    withhold_s: Mapping[str, float] = field(default_factory=WITHHOLD_S.copy)
    """For how long the next event of each kind will withhold the number."""

    @property
    def pain_alert(self) -> Alert | None:
        return next((alert for alert in self.alerts if alert.kind is AlertKind.PAIN), None)

    @property
    def technical_alerts(self) -> tuple[Alert, ...]:
        return tuple(alert for alert in self.alerts if alert.kind is not AlertKind.PAIN)

    @property
    def sound(self) -> Priority | None:
        """The priority of the tone that should be sounding, if any."""
        if self.audio_pause_left_s or self.playback:
            return None
        return max((a.priority for a in self.alerts if a.audible), default=None)

    def as_of(self, now_s: float) -> Snapshot:
        """This snapshot, or dashes and an alert if no newer one has come in time."""
        if self.phase is not Phase.RUNNING or now_s - self.made_at_s < STALE_S:
            return self
        stopped = Alert(AlertKind.PROCESSING_STOPPED, self.time_s)
        others = tuple(alert for alert in self.alerts if alert.kind is not stopped.kind)
        alerts = (stopped, *others)
        return replace(
            self, number=Number(stopped.text), alerts=alerts, audio_pause_left_s=0.0, signals=None
        )


class SnapshotSource(Protocol):
    """A live case or a replay."""

    def snapshot(self) -> Snapshot:
        """The present moment. Cheap enough to call on every frame."""

    def close(self) -> None:
        """Stop, and release threads and files."""
