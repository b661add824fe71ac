"""Samples through the engine and into the record, the trend and the outputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from painmon.engine.controls import Control
from painmon.engine.engine import Engine
from painmon.engine.reading import Reading
from painmon.engine.trend import TrendBuffer
from painmon.session.blinding import blind
from painmon.session.reader import Session
from painmon.session.recorder import Recorder
from painmon.session.records import Shown
from painmon.snapshot.optodes import advice
from painmon.snapshot.reading_alerts import ReadingWatch
from painmon.snapshot.readout import number_of
from painmon.snapshot.signals import Signals, SignalWindow
from painmon_devices.recording import Chunk

QUALITY_EVERY_S = 5
"""How often each pair's state is recorded."""

_RATE_TOLERANCE = 0.005


class Stepper:
    """The engine of a live case. Nothing that leaves it, except for the record, is unblinded."""

    def __init__(
        self,
        session: Session,
        recorder: Recorder,
        watch: ReadingWatch,
        blinded: bool,
        show: Callable[[Sequence[Reading]], None],
    ) -> None:
        self._recorder, self._watch, self._blinded, self._show = recorder, watch, blinded, show
        self._info = session.info
        self._window = SignalWindow(session.case.montage, session.info)
        self._buffer = TrendBuffer()
        self._advice = ""
        self.engine = Engine(session.models[0], session.case.montage, session.info.quantity)
        self.signals: Signals | None = None
        self.trend = self._buffer.trend()
        self.number = number_of(None, self.trend)
        self._opened_s = self.time_s = session.duration_s
        """The time of the latest sample."""
        self.stored_stamp_s = math.nan
        """The sender's stamp on the last sample before the case was resumed."""

    @property
    def baseline_from_s(self) -> float:
        """When the baseline was last begun, or the case resumed."""
        return max(self._opened_s, self.engine.baseline_from_s)

    def catch_up(self, session: Session) -> list[Reading]:
        """Bring the engine to where a stored case stopped, and return the readings so far."""
        controls, readings = session.controls()[::-1], []
        for chunk in session.chunks():
            self.stored_stamp_s = math.nan if chunk.stamp_s is None else chunk.stamp_s[-1]
            while controls and (ahead := controls[-1].sample - self.engine.samples_seen) < len(
                chunk.time_s
            ):
                readings += self.engine.step(_part(chunk, 0, ahead))
                self.engine.apply(controls.pop().control)
                chunk = _part(chunk, ahead, None)
            readings += self.engine.step(chunk)
        for _, control in reversed(controls):
            self.engine.apply(control)
        return self._keep(readings)

    def apply(self, control: Control) -> None:
        """Change the engine, and record at which sample."""
        self._recorder.add(self.engine.apply(control))

    def step(self, chunk: Chunk) -> None:
        """Take samples that have been recorded already."""
        # In parts, so that a backlog leaves the same record of quality as samples on time.
        period = chunk.time_s // QUALITY_EVERY_S
        edges = [0, *(np.flatnonzero(period[1:] != period[:-1]) + 1).tolist(), len(period)]
        for start, stop in pairwise(edges):
            self._step(_part(chunk, start, stop))

    def _step(self, chunk: Chunk) -> None:
        engine, before_s = self.engine, self.trend.last_s
        readings = engine.step(chunk)
        self._window.add(chunk)
        if not readings:
            return
        armed = engine.model.armed
        self._recorder.add(*(Shown(each, engine.limit, armed, self._blinded) for each in readings))
        readings = self._keep(readings)
        self.number = number_of(readings[-1], self.trend)
        self.signals = signals = self._window.signals(engine.view())
        words = advice(signals.optodes)
        for reading in readings:
            self._watch.see(reading, words if reading is readings[-1] else self._advice)
        self._advice = words
        if self.trend.last_s // QUALITY_EVERY_S > before_s // QUALITY_EVERY_S:
            self._recorder.add(signals.quality(readings[-1].time_s))
            if abs(signals.rate_hz / self._info.rate_hz - 1) > _RATE_TOLERANCE:
                self._info = replace(self._info, rate_hz=signals.rate_hz)
                self._recorder.add(self._info)
        self._show(readings)

    def _keep(self, readings: list[Reading]) -> list[Reading]:
        shown = [blind(reading) for reading in readings] if self._blinded else readings
        self._buffer.extend(shown)
        self.trend = self._buffer.trend()
        return shown


def _part(chunk: Chunk, start: int, stop: int | None) -> Chunk:
    return Chunk(chunk.time_s[start:stop], chunk.values[start:stop])
