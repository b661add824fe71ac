"""The engine: chunks and controls in, one reading a second out."""

import math
from collections import deque

import numpy as np

from painmon.engine.controls import (
    Control,
    NewBaseline,
    SetLimit,
    StampedControl,
    UseModel,
    Withhold,
)
from painmon.engine.reading import Reading, Status
from painmon.engine.stages import stage_for
from painmon.engine.view import EngineView
from painmon.engine.windows import next_window
from painmon.pipeline.frontend.chain import FrontEnd, Seconds
from painmon.pipeline.frontend.fault import Fault
from painmon.pipeline.frontend.quality import WINDOW_S, grade
from painmon.pipeline.scalogram import SAMPLES
from painmon_devices.probe import Montage
from painmon_devices.recording import Chunk, Quantity
from painmon_models.hblr.prediction import predict
from painmon_models.model import Model

CLEARS_AT = 0.75
"""A pain alert's condition ends once the probability falls to this share of the limit."""
LONG_GAP_S = 600
"""In a gap this long the probe may have been moved, so the baseline is taken again."""


class Engine:
    """Its output depends neither on how samples are split into chunks nor on later samples."""

    def __init__(
        self, model: Model, montage: Montage, quantity: Quantity = Quantity.INTENSITY
    ) -> None:
        self.montage = montage
        self.samples_seen = 0
        self._front = FrontEnd(montage, quantity, model.recipe.low_pass_hz)
        self._recent: deque[Seconds] = deque(maxlen=WINDOW_S)
        self._withholds: dict[int, Withhold] = {}
        self._time_s = self.baseline_from_s = 0.0
        self._silent_s = 0
        self._use(model)

    def step(self, chunk: Chunk) -> list[Reading]:
        """Take samples of the whole probe. Return a reading for each second that they complete."""
        self.samples_seen += len(chunk.time_s)
        readings = []
        for seconds in self._front.step(chunk):
            self._recent.append(seconds)
            readings += [self._read(seconds, index) for index in range(len(seconds.quality))]
        return readings

    def apply(self, control: Control) -> StampedControl:
        """Obey a control from the next sample on. Record what this returns, to replay it."""
        match control:
            case NewBaseline():
                self._new_baseline()
            case UseModel(model):
                self._use(model)
            case Withhold():
                self._withholds[control.key] = control
            case SetLimit(limit):
                self.limit = limit
        return StampedControl(self.samples_seen, control)

    def view(self) -> EngineView:
        pairs = len(self.montage.used)
        faults, pulse, coupling = [Fault.NO_DATA] * pairs, [0.0] * pairs, [0.0] * pairs
        if self._recent:
            faults = [Fault(code) for code in self._recent[-1].fault[-1].tolist()]
            pulse, coupling = self._recent[-1].measures[-1].tolist()
        parts = [
            seconds.haemoglobin_um[-WINDOW_S:].reshape(-1, pairs, 2) for seconds in self._recent
        ]
        return EngineView(
            coupling=tuple(coupling),
            pulse=tuple(pulse),
            grade=tuple(map(grade, map(int, faults), pulse, coupling)),
            fault=tuple(faults),
            clean_s=self._stage.clean_s,
            baseline_needed_s=self._stage.needed_s,
            haemoglobin_um=np.concatenate([np.zeros((SAMPLES, pairs, 2)), *parts])[-SAMPLES:],
        )

    def _use(self, model: Model) -> None:
        self.model, self.limit = model, model.threshold
        self._armed, self._alert = model.armed, False
        self._front.haemoglobin.set_cutoff(model.recipe.low_pass_hz)
        self._stage = stage_for(model, self.montage)

    def _new_baseline(self) -> None:
        self._stage = stage_for(self.model, self.montage, recall_noise=False)
        self.baseline_from_s = self._time_s

    def _read(self, seconds: Seconds, index: int) -> Reading:
        self._time_s += 1
        withhold = self._withholding() if self._withholds else None
        status, features = next_window(self._stage, seconds, index, withhold is not None)
        self._silent_s = self._silent_s + 1 if status is Status.NO_DATA else 0
        if self._silent_s == LONG_GAP_S:
            self._new_baseline()
        probability = low = high = None
        if features is None:
            self._alert = False
        else:
            probability, low, high = predict(self.model.classifier, features[None])[0].tolist()
            limit = self.limit * CLEARS_AT if self._alert else self.limit
            self._alert = self._armed and probability > limit
        pulse_bpm = seconds.pulse_bpm.item(index)
        return Reading(
            time_s=self._time_s,
            probability=probability,
            status=status,
            low=low,
            high=high,
            quality=seconds.quality.item(index),
            pulse_bpm=None if math.isnan(pulse_bpm) else pulse_bpm,
            alert=self._alert,
            detail=withhold.reason if withhold else "",
            limit=self.limit,
            armed=self._armed,
        )

    def _withholding(self) -> Withhold | None:
        """The interval in force that ends last."""
        last = max(self._withholds.values(), key=lambda withhold: withhold.until_s)
        if last.until_s >= self._time_s:
            return last
        self._withholds.clear()
        return None
