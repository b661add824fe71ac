"""What a study keeps of each recording, so that raw light is held for one run at a time."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from painmon.offline.cohort import Patient, Run
from painmon.offline.paper_chain import CleanRun, clean_run
from painmon.pipeline.arrays import Floats
from painmon.study.layout import Layout
from painmon.study.single_trial import single_trials
from painmon.study.stats.missing import mean
from painmon_devices.labels import label_key
from painmon_devices.recording import Event
from painmon_models.model import Model

INDEX_DELAY_S = 20
"""The monitor's window is this long, so its reading then covers exactly one response."""
_AWAY_S = 10


@dataclass(frozen=True, eq=False)
class Measured:
    """One run's results, on its own channels."""

    name: str
    visit: str
    simulated: bool
    resting: bool
    layout: Layout
    clean: CleanRun
    events: tuple[Event, ...]
    amplitude_um: Floats
    course_um: Floats
    index: Floats
    quiet_index: float


def measure_patient(patient: Patient, pain: Collection[str], model: Model | None) -> list[Measured]:
    """Measure every run. `pain` holds label keys. Without a `model`, the index is NaN."""
    return [_measure(run, pain, model) for run in patient.runs()]


def _measure(run: Run, pain: Collection[str], model: Model | None) -> Measured:
    clean = clean_run(run)
    events = run.recording.events
    resting = not events or run.task.casefold().startswith("rest")
    if resting:
        events = ()  # such as the marks for its start and end
    index, quiet_index = np.full(len(events), np.nan), np.nan
    if model and events:
        from painmon.engine.scoring import score

        readings = score(run.recording, model, run.montage)
        by_second = {round(r.time_s): r.probability for r in readings if r.probability is not None}
        index[:] = [by_second.get(round(e.onset_s) + INDEX_DELAY_S, np.nan) for e in events]
        for event in events:
            if label_key(event.label) in pain:
                for offset_s in range(1 - _AWAY_S, _AWAY_S):
                    by_second.pop(round(event.onset_s) + INDEX_DELAY_S + offset_s, None)
        quiet_index = float(mean(np.array(list(by_second.values()))))
    return Measured(
        run.name,
        run.visit,
        run.recording.info.simulated,
        resting,
        Layout(clean.pairs, run.montage.left_is_negative_x),
        clean,
        events,
        *single_trials(clean, events),
        index,
        quiet_index,
    )
