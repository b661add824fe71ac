"""What was shown at each moment of a finished case, or would have been of a recording."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from painmon.engine.controls import UseModel
from painmon.engine.marks import EventList, MarkedEvent
from painmon.engine.reading import Reading
from painmon.engine.scoring import score
from painmon.engine.trend import TrendBuffer
from painmon.output.gate import is_session
from painmon.review.rescoring import montage_to_score, score_file
from painmon.session.blinding import blind, is_blinded
from painmon.session.reader import Session
from painmon.session.recordings import open_with_montage
from painmon.session.records import Action, AlertChange
from painmon.snapshot.alerts import Alert, AlertBoard, AlertKind
from painmon.snapshot.reading_alerts import ReadingWatch
from painmon.snapshot.readout import Number, number_of
from painmon_devices.probe import Montage
from painmon_devices.profiles import load_profile
from painmon_devices.recording import Recording
from painmon_models.model import Model
from painmon_models.model_file import load

T = TypeVar("T")


class Track:
    """One model's readings of the whole case."""

    def __init__(self, readings: Sequence[Reading], blinded: bool = False) -> None:
        self._readings = [blind(reading) for reading in readings] if blinded else readings
        buffer = TrendBuffer(keep_s=0)
        buffer.extend(self._readings)
        self.trend = buffer.trend()

    def reading_at(self, time_s: float) -> Reading | None:
        index = bisect_right(self._readings, time_s, key=lambda reading: reading.time_s)
        return self._readings[index - 1] if index else None

    def number_at(self, time_s: float) -> Number:
        return number_of(self.reading_at(time_s), self.trend)


@dataclass(frozen=True, eq=False)
class History:
    """A replay's contents. `models`, `limits` and `alerts` list (from when, what), from time 0."""

    case_code: str
    recording: Recording
    montage: Montage
    track: Track
    events: tuple[MarkedEvent, ...]
    models: Sequence[tuple[float, Model]]
    limits: Sequence[tuple[float, float]]
    alerts: Sequence[tuple[float, tuple[Alert, ...]]]
    alert_times_s: tuple[float, ...]
    blinded: bool = False
    other: tuple[Model, Track] | None = None

    def alerts_at(self, time_s: float) -> tuple[Alert, ...]:
        reading = self.track.reading_at(time_s)
        responding = bool(reading and reading.alert)
        return tuple(
            replace(alert, active=responding) if alert.kind is AlertKind.PAIN else alert
            for alert in in_force(self.alerts, time_s)
        )


def in_force(steps: Sequence[tuple[float, T]], time_s: float) -> T:
    """The value that a list of (from when, what) has at a time."""
    return steps[bisect_right(steps, time_s, key=lambda step: step[0]) - 1][1]


def read_history(
    path: Path,
    model: Path | None,
    device: str | None,
    channels: str | None,
    events: Path | None,
    unblind: bool = False,
) -> History:
    """Read a session, and rescore it if a model or channels are named; or score a recording."""
    chosen, profile = load(model), load_profile(device)
    recording, monitored = open_with_montage(path, profile, events)
    blinded = not unblind and is_blinded(path)
    if is_session(path):
        session = Session(path)
        history = _of_session(session, recording, bool(events), blinded)
        if not (model or channels):
            return history
        track = Track(score_file(path, model, device, channels)[0], history.blinded)
        return replace(history, other=(chosen if model else session.models[-1], track))
    montage = montage_to_score(path, recording, monitored, chosen, channels, profile)
    readings = score(recording, chosen, montage)
    changes: list[AlertChange] = []
    watch = ReadingWatch(AlertBoard(changes.append, latch=False))
    for reading in readings:
        watch.see(blind(reading) if blinded else reading)
    return History(
        *("", recording, montage, Track(readings, blinded), EventList(recording.events).events),
        *([(0.0, chosen)], [(0.0, chosen.threshold)], *_alerts(changes), blinded),
    )


def _of_session(
    session: Session, recording: Recording, events_replaced: bool, blinded: bool
) -> History:
    shown = session.readings()
    events = EventList(recording.events) if events_replaced else EventList.of(session)
    models = [(0.0, session.models[0])]
    for sample, control in session.controls():
        if isinstance(control, UseModel):
            models.append((float(recording.time_s[sample - 1]) if sample else 0.0, control.model))
    limits = [(0.0, models[0][1].threshold)]
    for limit, run in groupby(shown, key=lambda each: each.limit):
        limits.append((next(run).reading.time_s, limit))
    changes = [
        c for c in session.entries(AlertChange) if not (blinded and c.kind == AlertKind.PAIN)
    ]
    track = Track([each.reading for each in shown], blinded)
    return History(
        *(session.case.code, recording, session.case.montage, track, events.events),
        *(models, limits, *_alerts(changes), blinded),
    )


def _alerts(
    changes: Iterable[AlertChange],
) -> tuple[list[tuple[float, tuple[Alert, ...]]], tuple[float, ...]]:
    """What was showing after each change, and when alerts were raised."""
    board, raised_s = AlertBoard(lambda _: None), []
    steps = [(0.0, board.showing)]
    for change in changes:
        board.restore([change])
        # Time runs on while a sender is frozen, and steps back when its backlog comes.
        steps.append((max(change.time_s, steps[-1][0]), board.showing))
        if change.action is Action.RAISED:
            raised_s.append(steps[-1][0])
    return steps, tuple(raised_s)
