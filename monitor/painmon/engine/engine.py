"""The engine: chunks and controls in, one reading a second out."""

import math
from collections import deque
from collections.abc import Iterable

from painmon.engine.controls import Control, SetLimit, StampedControl, UseModel
from painmon.engine.marks import Marks
from painmon.engine.reading import Reading, Status
from painmon.engine.scorer import Scorer
from painmon.engine.view import VIEW_S, EngineView, view_of
from painmon.pipeline.frontend.chain import FrontEnd, Seconds
from painmon.pipeline.recipes import recipe_of
from painmon.pipeline.trends import Meters
from painmon_devices.probe import Montage
from painmon_devices.recording import Chunk, Quantity, Recording
from painmon_models.hblr.prediction import predict
from painmon_models.model import Model

CLEARS_AT = 0.75
"""A pain alert's condition ends once the probability falls to this share of the limit."""


class Engine:
    """Turns light into readings, whose values depend neither on chunking nor on later samples.

    Parameters
    ----------
    model : Model
        From `load_model`.
    montage : Montage
        The pairs to monitor, from `choose_montage`.
    quantity : Quantity
        What the samples are: a recording's `info.quantity`.
    """

    def __init__(
        self, model: Model, montage: Montage, quantity: Quantity = Quantity.INTENSITY
    ) -> None:
        self.montage, self.samples_seen, self._last_sample_s = montage, 0, 0.0
        self._front = FrontEnd(montage, quantity, model.recipe)
        self._recent: deque[Seconds] = deque(maxlen=VIEW_S)
        self.scorer = Scorer(recipe_of(model).stage(montage, model.calibration), montage)
        self._meters, self._metered_from_s = Meters(montage), 0.0
        self._use(model)

    def step(self, chunk: Chunk) -> list[Reading]:
        """Take more samples.

        Parameters
        ----------
        chunk : Chunk
            The next samples of the whole probe, any number of them.

        Returns
        -------
        list of Reading
            One for each second that they complete.
        """
        if len(chunk.time_s):
            self.samples_seen += len(chunk.time_s)
            self._last_sample_s = float(chunk.time_s[-1])
        readings = []
        for seconds in self._front.step(chunk):
            self._recent.append(seconds)
            readings += [self._read(seconds, index) for index in range(len(seconds.quality))]
        return readings

    def apply(self, control: Control) -> StampedControl:
        """Obey a control from the next sample on. Record what this returns, to replay it."""
        match control:
            case UseModel(model):
                self._front.tune(model.recipe)
                self.scorer.stage = recipe_of(model).stage(self.montage, model.calibration)
                self._use(model)
            case SetLimit(limit):
                self.limit = limit
            case _:
                self.scorer.apply(control)
        return StampedControl(self.samples_seen, control, self._last_sample_s)

    def replay(self, chunks: Iterable[Chunk], controls: Iterable[StampedControl]) -> list[Reading]:
        """Take a stored case's samples, obeying each control at the sample where it was given."""
        due, readings = deque(controls), []
        for chunk in chunks:
            while due and (ahead := due[0].sample - self.samples_seen) < len(chunk.time_s):
                readings += self.step(chunk[: max(ahead, 0)])
                self.apply(due.popleft().control)
                chunk = chunk[max(ahead, 0) :]
            readings += self.step(chunk)
        for stamped in due:
            self.apply(stamped.control)
        return readings

    def view(self) -> EngineView:
        return view_of(self._recent, len(self.montage.used), self.scorer.stage)

    def _use(self, model: Model) -> None:
        self.model, self.limit = model, model.threshold
        self._armed, self._alert = model.armed, False

    def _read(self, seconds: Seconds, index: int) -> Reading:
        scorer, pulse_bpm = self.scorer, seconds.pulse_bpm.item(index)
        status, features = scorer.step(seconds, index)
        probability = low = high = None
        if features is None:
            self._alert = False
        else:
            probability, low, high = predict(self.model.classifier, features[None])[0].tolist()
            limit = self.limit * CLEARS_AT if self._alert else self.limit
            self._alert = self._armed and probability > limit
        return Reading(
            time_s=scorer.time_s,
            probability=probability,
            status=status,
            low=low,
            high=high,
            quality=seconds.quality.item(index),
            pulse_bpm=None if math.isnan(pulse_bpm) else pulse_bpm,
            alert=self._alert,
            detail=scorer.withholding.label if scorer.withholding else "",
            withheld_probability=self._withheld_probability(),
            limit=self.limit,
            armed=self._armed,
            trends=self._trends(seconds, index, status, probability),
        )

    def _withheld_probability(self) -> float | None:
        if (features := self.scorer.withheld_features) is None:
            return None
        return float(predict(self.model.classifier, features[None])[0, 0])

    def _trends(
        self, seconds: Seconds, index: int, status: Status, probability: float | None
    ) -> dict[str, float | None]:
        if self._metered_from_s != self.scorer.baseline_from_s:
            self._meters, self._metered_from_s = Meters(self.montage), self.scorer.baseline_from_s
        above_limit = None if probability is None else probability > self.limit
        usable = probability is not None or status is Status.BASELINE
        return self._meters.step(
            seconds.haemoglobin_um[index], seconds.trusted[index], usable, above_limit
        )


def event_controls(recording: Recording) -> list[StampedControl]:
    """A recording's events as marks. Each acts from its onset, so all can be given at the start."""
    return [StampedControl(0, mark) for mark in Marks(recording.events).in_order]


def score(
    recording: Recording,
    model: Model,
    montage: Montage,
    controls: Iterable[StampedControl] | None = None,
) -> list[Reading]:
    """Exactly what the live monitor gives for these samples and controls, or for their events."""
    engine = Engine(model, montage, recording.info.quantity)
    controls = event_controls(recording) if controls is None else controls
    return engine.replay([Chunk(recording.time_s, recording.values)], controls)
