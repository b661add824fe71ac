"""A live case's decisions. It has no thread or clock: its caller says what came, and when."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from painmon.engine.controls import NewBaseline, SetLimit, UseModel, Withhold
from painmon.engine.marks import EventList, MarkedEvent
from painmon.engine.reading import Reading
from painmon.engine.withholding import WITHHOLD_S
from painmon.live.calibrator import RECOVERY_S, Calibrator, save_beside
from painmon.live.outputs import CsvFile, Publisher
from painmon.live.settings import Plan, resuming_words
from painmon.live.stepper import Stepper
from painmon.review.summary import CALIBRATING
from painmon.session.blinding import BLINDED
from painmon.session.reader import Session
from painmon.session.recorder import Recorder, State
from painmon.session.records import AlertChange, Notice, Setting
from painmon.snapshot.alerts import AUDIO_PAUSE_S, AlertBoard, AlertKind
from painmon.snapshot.reading_alerts import ReadingWatch
from painmon.snapshot.readout import Number
from painmon.snapshot.snapshot import STALE_S, Phase, Snapshot
from painmon_devices.labels import confound
from painmon_devices.lsl import items
from painmon_devices.recording import Event

_FIRST_SAMPLE_S = 3.0
_RESUMING_SHOWN_S = 60.0
_DOUBTFUL_GAP_S = 60.0
"""Clocks that differ by less are within the guesswork of the withholding times themselves."""
_WITHHOLD_SETTINGS = {kind: f"seconds withheld after {kind}" for kind in WITHHOLD_S}
_STRANGERS = {
    items.NoticeKind.DIFFERENT_DEVICE: "Not joined. Reconnect this case's device, or end the case",
    items.NoticeKind.AMBIGUOUS: "Several senders could be this case's. Stop all but one",
}

Listener = Callable[[Reading | AlertChange | Notice], None]

_log = logging.getLogger(__name__)


class Case:
    """Takes what a stream and a user give, and makes records, alerts and snapshots of it."""

    def __init__(
        self,
        plan: Plan,
        session: Session,
        recorder: Recorder,
        csv: CsvFile | None,
        listen: Listener,
        now_s: float,
    ) -> None:
        """Carry on from whatever `session` holds. `now_s` is on the clock of arrival times."""
        self._plan, self._csv, self._listen = plan, csv, listen
        self._stored = session.case
        self._publisher = Publisher(session.case) if plan.settings.publish else None
        self._events = EventList.of(session)
        chosen = {setting.name: setting.value for setting in session.entries(Setting)}
        self._withhold_s = {
            kind: float(chosen.get(name, WITHHOLD_S[kind]))
            for kind, name in _WITHHOLD_SETTINGS.items()
        }
        self._resuming = resuming_words(plan.stored) if plan.stored else ""
        self._began_s = now_s
        self._board = AlertBoard(self._tell, latch=plan.settings.attended)
        self._board.restore(session.entries(AlertChange))
        self._calibrator: Calibrator | None = None
        self._now_s, self._arrived_s = now_s, now_s + _FIRST_SAMPLE_S
        self._latency_s: float | None = 0.0
        self._heard = self._is_behind = False
        self._silence_until_s = -math.inf
        self._stranger = ""
        self._has_sound = True
        self.fault: str | None = None
        """Why processing has stopped, if it has. Samples are still recorded."""
        self.recorder = recorder
        watch = ReadingWatch(self._board)
        self._stepper = Stepper(session, self.recorder, watch, plan.blinded, self._show)
        earlier = self._stepper.catch_up(session)
        if csv:
            csv.write(earlier)
        if plan.model != self._stepper.engine.model:
            self._stepper.apply(UseModel(plan.model))
        if plan.blinded:
            self._set(BLINDED, True)
        if chosen.get(CALIBRATING):
            self._set(CALIBRATING, False)

    @property
    def time_s(self) -> float:
        """The latest sample's time or, while none are coming, the time that it would have."""
        return self._stepper.time_s + (self._now_s - self._arrived_s if self._is_silent else 0)

    @property
    def _is_stale(self) -> bool:
        return self._now_s - self._arrived_s >= STALE_S

    @property
    def _is_silent(self) -> bool:
        return self._is_stale and not self._is_behind

    def receive(self, item: items.Item, now_s: float) -> None:
        """Take the next item from the stream."""
        self._now_s = now_s
        match item:
            case items.Samples():
                self._take(item)
            case Event():
                self.recorder.add(item)
                self._withhold(self._events.add_marker(item, self._withhold_s))
            case items.Notice(items.NoticeKind.GAP, time_s, message):
                self._listen(Notice(time_s, item.kind, message))  # The session logs gaps itself.
            case items.Notice(kind, time_s, message):
                self._stranger = _STRANGERS.get(kind, self._stranger)
                self._tell(Notice(time_s, kind, message))
            case items.Failed(error):
                self.halt(error)

    def tick(self, now_s: float, is_behind: bool = False) -> None:
        """Let time pass: notice silence and trouble with the disk, and step a calibration.

        While it `is_behind`, more has come than it has received, so old samples are no silence.
        """
        self._now_s, self._is_behind = now_s, is_behind
        if self._latency_s is None:
            self._latency_s = now_s - self._arrived_s
        health, time_s = self.recorder.health, self.time_s
        if health.state is State.STOPPED:
            self.fault = self.fault or "The recorder has stopped"
        unsaved = self._csv.problem if self._csv else ""
        if health.state not in (State.RECORDING, State.LOW_SPACE):
            unsaved = health.text
        conditions = {
            AlertKind.PROCESSING_STOPPED: self.fault and "Restart painmon and resume the case",
            AlertKind.DIFFERENT_DEVICE: self._stranger,
            AlertKind.NO_DATA: self._is_silent and "Check that the device is sending",
            AlertKind.NOT_RECORDING: unsaved,
            AlertKind.DISK_NEARLY_FULL: health.state is State.LOW_SPACE and health.text,
            AlertKind.NO_SOUND_DEVICE: not self._has_sound and "Alerts are silent",
        }
        for kind, detail in conditions.items():
            self._board.set(kind, bool(detail), time_s, detail or "")
        if self.fault or self._is_silent:
            self._board.set(AlertKind.PAIN, False, time_s)
        if self._calibrator and not self._calibrator.is_over:
            self._calibrate(self._calibrator)

    def snapshot(self) -> Snapshot:
        """The case as of the last `tick`."""
        stepper, info = self._stepper, self._stored.info
        number = stepper.number
        if self.fault:
            number = Number(AlertKind.PROCESSING_STOPPED.text)
        elif self._is_silent or not self._heard:
            number = Number(AlertKind.NO_DATA.text)
        elif self._is_stale:
            number = Number("Catching up")
        is_new = self._now_s - self._began_s < _RESUMING_SHOWN_S
        return Snapshot(
            made_at_s=self._now_s,
            phase=Phase.RUNNING,
            case_code=self._stored.code,
            source=self._stored.stream.get("name", ""),
            model=stepper.engine.model,
            limit=stepper.engine.limit,
            number=number,
            trend=stepper.trend,
            time_s=self.time_s,
            simulated=info.simulated,
            replayed=info.replayed,
            blinded=self._plan.blinded,
            events=self._events.events,
            alerts=self._board.showing,
            audio_pause_left_s=max(self._silence_until_s - self._now_s, 0.0),
            signals=stepper.signals if number is stepper.number else None,
            sample_at_s=self._arrived_s if self._heard else None,
            latency_s=self._latency_s or 0.0,
            calibration=self._calibrator.state if self._calibrator else None,
            session=self.recorder.path,
            withhold_s=self._withhold_s,
            caption=self._resuming if is_new and self._plan.settings.attended else "",
        )

    def halt(self, error: Exception) -> None:
        """Give no more numbers, because of a fault in painmon itself."""
        _log.error("Processing has stopped. This is a fault in painmon.", exc_info=error)
        self.fault = repr(error)
        self._tell(
            Notice(self.time_s, AlertKind.PROCESSING_STOPPED, f"Processing stopped: {error!r}")
        )

    def note_stall(self, stalled_s: float) -> None:
        """Record that the display has had to show dashes for want of a snapshot."""
        text = f"Processing stalled for {stalled_s:.0f} s, and is going again."
        self._tell(Notice(self.time_s, AlertKind.PROCESSING_STOPPED, text))

    def close(self) -> bool:
        """End the case, and tell whether all of it was saved. After a fault it stays resumable."""
        self._listen = lambda _: None  # Its alerts end with it, but have not been put right.
        self._board.clear(self.time_s)
        saved = self.recorder.close(ended=not self.fault, attended=self._plan.settings.attended)
        self._publisher = None
        if self._csv:
            self._csv.close()
        return saved and not (self._csv and self._csv.problem)

    def new_baseline(self) -> None:
        self._stepper.apply(NewBaseline())

    def set_limit(self, limit: float) -> None:
        self._stepper.apply(SetLimit(min(max(limit, 0.01), 0.99)))

    def change_withholding(self, kind: str, by_s: float) -> None:
        self._withhold_s = self._withhold_s | {kind: max(self._withhold_s[kind] + by_s, 0.0)}
        self._set(_WITHHOLD_SETTINGS[kind], self._withhold_s[kind])

    def acknowledge(self) -> None:
        self._board.acknowledge(self.time_s)

    def pause_audio(self, paused: bool) -> None:
        self._silence_until_s = self._now_s + AUDIO_PAUSE_S * paused
        self._set("audio_paused", paused)

    def set_sound_device(self, present: bool) -> None:
        self._has_sound = present

    def mark(
        self, label: str, note: str = "", ago_s: float = 0.0, withhold_s: float | None = None
    ) -> None:
        if withhold_s is None:
            withhold_s = self._withhold_s.get(confound(label), 0.0)
        time_s = self.time_s - ago_s
        self._enter(MarkedEvent(self._events.next_key, time_s, label, note, withhold_s))

    def correct(self, event: MarkedEvent) -> None:
        if self._events.marked(event.key):
            self._enter(event)

    def remove(self, key: int) -> None:
        if event := self._events.marked(key):
            self._enter(event, removed=True)

    def start_calibration(self, prompts: bool) -> None:
        # The rest that it is tested against must be free of earlier stimuli.
        ends_s = (event.time_s + RECOVERY_S for event in self._events.events)
        self._calibrator = Calibrator(
            self.recorder.path,
            self._stepper.engine.model,
            None if prompts else self._plan.settings.pain,
            self.time_s,
            max(self._stepper.baseline_from_s, *ends_s, 0.0),
            lambda label, onset_s: self.mark(label, ago_s=self.time_s - onset_s),
        )
        self._set(CALIBRATING, not self._calibrator.is_over)

    def finish_calibration(self) -> None:
        if self._calibrator:
            self._calibrator.finish(self.time_s, self._events.events)

    def cancel_calibration(self) -> None:
        self._calibrator = None
        self._set(CALIBRATING, False)

    def _take(self, samples: items.Samples) -> None:
        chunk, stepper = samples.chunk, self._stepper
        self._doubt_gap(samples)
        self.recorder.add(chunk)
        self._arrived_s, self._heard, self._stranger = samples.arrived_s, True, ""
        self._latency_s = None
        try:
            if not self.fault:
                stepper.step(chunk)
            stepper.time_s = float(chunk.time_s[-1])
        except Exception as error:
            self.halt(error)

    def _doubt_gap(self, samples: items.Samples) -> None:
        """Let a gap use up withholding only as far as a second clock bears it out.

        The sender's clock times a gap in mid-case, and the wall clock the one before a resumption.
        Either may have been set forward.
        """
        chunk = samples.chunk
        step_s = np.diff(chunk.time_s, prepend=self._stepper.time_s)
        gap_s, stop_s = float(step_s.max()), float(chunk.time_s[step_s.argmax()])
        if self._heard:  # A replay's gaps are true, and pass faster than they did.
            sure_s = gap_s if self._stored.info.replayed else samples.arrived_s - self._arrived_s
        else:
            sure_s = 0 if chunk.stamp_s is None else chunk.stamp_s[0] - self._stepper.stored_stamp_s
        doubtful_s = gap_s - float(np.fmax(sure_s, 0))
        if doubtful_s < _DOUBTFUL_GAP_S:
            return
        for event in self._events.events:
            is_earlier = event.time_s < stop_s - _DOUBTFUL_GAP_S / 2
            if is_earlier and event.withhold_s > max(stop_s - gap_s - event.time_s, 0):
                longer = replace(event, withhold_s=event.withhold_s + doubtful_s)
                if event.editable:
                    self._enter(longer)
                else:
                    self._events.put(longer)
                    self._withhold(longer)
                text = f"A clock may have jumped by {doubtful_s:.0f} s, so withholding goes on."
                self._tell(Notice(stop_s - gap_s, items.NoticeKind.CLOCK_STEP, text))

    def _show(self, readings: Sequence[Reading]) -> None:
        for output in (self._csv, self._publisher):
            if output:
                output.write(readings)
        for reading in readings:
            self._listen(reading)

    def _tell(self, entry: AlertChange | Notice) -> None:
        self.recorder.add(entry)
        self._listen(entry)

    def _set(self, name: str, value: bool | float) -> None:
        self.recorder.add(Setting(self.time_s, name, value))

    def _enter(self, event: MarkedEvent, removed: bool = False) -> None:
        event = replace(event, time_s=min(max(event.time_s, 0.0), self.time_s))
        before, mark = self._events.marked(event.key), event.as_mark(self.time_s, removed)
        self._events.enter(mark)
        self.recorder.add(mark)
        if event.withhold_s and not removed:
            self._withhold(event)
        elif before and before.withhold_s:
            self._stepper.apply(Withhold(event.key, before.label, 0.0))

    def _withhold(self, event: MarkedEvent) -> None:
        if event.withhold_s:
            self._stepper.apply(Withhold(event.key, event.label, event.time_s + event.withhold_s))

    def _calibrate(self, calibrator: Calibrator) -> None:
        calibrator.step(self.time_s, self._events.events)
        if calibrator.is_over:
            self._set(CALIBRATING, False)
            self._tell(Notice(self.time_s, "calibration", calibrator.state.message))
        if result := calibrator.state.result:
            self._stepper.apply(UseModel(result.model))
            try:
                save_beside(self.recorder.path, result.model)
            except OSError as error:  # It is in use, and in the session, all the same.
                _log.warning("The calibration has no file of its own: %s", error)
