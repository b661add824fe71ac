"""Calibration in mid-case: prompts or markers, then a fit off the processing thread."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import count
from pathlib import Path

import numpy as np

from painmon.cohorts.calibrate import CalibrationResult, calibrate
from painmon.cohorts.finding import Run
from painmon.engine.marks import MarkedEvent
from painmon.output.gate import writing_file
from painmon.session.reader import Session
from painmon.snapshot.calibration import CalibrationState, Prompt, Stage
from painmon.snapshot.signals import joined
from painmon_devices.errors import InputError
from painmon_devices.labels import DEFAULT_PAIN_LABEL
from painmon_devices.recording import Event, Recording
from painmon_models import model_file
from painmon_models.model import Model

REST_S = 120.0
"""Rest before the first prompt, against which the responses are tested."""
STIMULUS_S = 5.0
RECOVERY_S = 25.0
INTERVAL_S = (30.0, 45.0)
_MOST_REST_S = 360.0
_LEAST_NOTICE_S = 15.0
_SAVE_WAIT_S = 5.0


def schedule(first_s: float, rng: np.random.Generator) -> list[Event]:
    """Six noxious and six innocuous stimuli, balanced in each four and unevenly spaced."""
    block = [DEFAULT_PAIN_LABEL, "innocuous"] * 2
    labels = [block[index] for _ in range(3) for index in rng.permutation(len(block))]
    onsets_s = first_s + np.cumsum([0, *rng.uniform(*INTERVAL_S, len(labels) - 1)])
    return [Event(*each) for each in zip(onsets_s.tolist(), labels, strict=True)]


class Calibrator:
    """One calibration. It is stepped with the case's time and events, and ends in `state`."""

    def __init__(
        self,
        session: Path,
        model: Model,
        pain: Sequence[str] | None,
        time_s: float,
        rest_from_s: float,
        mark: Callable[[str, float], None],
    ) -> None:
        """With no `pain` labels to look for among markers, it prompts, and calls `mark`."""
        self._session, self._model, self._pain, self._mark = session, model, pain, mark
        self._start_s = min(max(rest_from_s, time_s - _MOST_REST_S), time_s)
        self._stop_s = math.inf
        self._due: list[Event] = []
        self._planned: int | None = None
        self._fit: Future[CalibrationResult] | None = None
        if pain is None:
            first_s = max(self._start_s + REST_S, time_s + _LEAST_NOTICE_S)
            self._due = schedule(first_s, np.random.default_rng())
            self._planned, self._stop_s = len(self._due), self._due[-1].onset_s + RECOVERY_S
        self._given = 0
        self.state = CalibrationState(Stage.COLLECTING, "", 0, self._planned)
        if model.recipe.name != "bedside":
            self._end(Stage.FAILED, "Only a model of the bedside recipe can be calibrated.")

    @property
    def is_over(self) -> bool:
        return self.state.stage in (Stage.DONE, Stage.FAILED)

    def finish(self, time_s: float, events: Sequence[MarkedEvent]) -> None:
        """Give no more stimuli, and fit once the last response has passed."""
        last_s = max((event.time_s for event in self._own(events)), default=-math.inf)
        del self._due[self._given :]
        self._stop_s = min(self._stop_s, max(time_s, last_s + RECOVERY_S))

    def step(self, time_s: float, events: Sequence[MarkedEvent]) -> None:
        if self._fit is None and time_s < self._stop_s:
            self._collect(time_s, events)
        elif self._fit is None:
            self._fit = Future()
            self.state = CalibrationState(Stage.FITTING, "Working", self._given, self._planned)
            threading.Thread(target=self._run, args=(self._fit, events), daemon=True).start()
        elif self._fit.done():
            if error := self._fit.exception():
                self._end(Stage.FAILED, str(error))
            elif calibration := (result := self._fit.result()).model.calibration:
                self._end(Stage.DONE, calibration.summary, result)

    def _collect(self, time_s: float, events: Sequence[MarkedEvent]) -> None:
        if self._pain is not None:
            self._given = len(self._own(events))
            labels = ", ".join(self._pain or [DEFAULT_PAIN_LABEL])
            message = f"Send a marker with each stimulus. Noxious ones are labelled: {labels}."
        else:
            for event in self._due[self._given :]:
                if event.onset_s <= time_s:
                    self._mark(event.label, event.onset_s)
                    self._given += 1
            message = "Keep the patient still. If a stimulus is missed, remove its event."
        prompts = (
            Prompt(event.label, max(event.onset_s - time_s, 0), event.onset_s + STIMULUS_S - time_s)
            for event in self._due
        )
        prompt = next((prompt for prompt in prompts if prompt.ends_in_s > 0), None)
        if prompt is None and self._stop_s < math.inf:
            message = f"Waiting {math.ceil(self._stop_s - time_s)} s for the last response."
        self.state = CalibrationState(Stage.COLLECTING, message, self._given, self._planned, prompt)

    def _own(self, events: Sequence[MarkedEvent]) -> list[MarkedEvent]:
        """Marks or markers, never both: a stimulus with one of each would count twice."""
        prompted = self._pain is None
        return [e for e in events if e.time_s >= self._start_s and e.editable == prompted]

    def _end(self, stage: Stage, message: str, result: CalibrationResult | None = None) -> None:
        self.state = CalibrationState(stage, message, self._given, self._planned, result=result)

    def _run(self, fit: Future[CalibrationResult], events: Sequence[MarkedEvent]) -> None:
        try:
            session = self._saved_session()
            run = Run(self._recording(session, events), session.case.montage, "This run")
            fit.set_result(calibrate(self._model, [run], self._pain or (), session.case.code))
        except Exception as error:
            fit.set_exception(error)

    def _saved_session(self) -> Session:
        """The session, once the recorder has caught up with the run."""
        deadline_s = time.monotonic() + _SAVE_WAIT_S
        while True:
            session = Session(self._session)
            if session.duration_s >= self._stop_s or time.monotonic() > deadline_s:
                return session
            time.sleep(0.1)

    def _recording(self, session: Session, events: Sequence[MarkedEvent]) -> Recording:
        chunks = list(session.chunks(self._start_s, self._stop_s))
        if not chunks:
            raise InputError("No signal was recorded during the calibration. Check the probe.")
        light = joined(chunks)
        values, zero_s = light.values.copy(), float(light.time_s[0])
        for event in events:
            since_s = light.time_s - event.time_s
            values[(since_s >= 0) & (since_s < event.withhold_s)] = np.nan
        stimuli = tuple(Event(event.time_s - zero_s, event.label) for event in self._own(events))
        return Recording(session.info, light.time_s - zero_s, values, stimuli)


def save_beside(session: Path, model: Model) -> Path:
    """Keep a calibration as a model file of its own, readable only by its user."""
    paths = (session.with_name(f"{session.stem}-calibration-{n}.painmodel") for n in count(1))
    path = next(path for path in paths if not path.exists())
    with writing_file(path) as scratch:
        scratch.write_bytes(model_file.to_bytes(model))
    return path
