"""What a study keeps of each recording, so that raw light is held for one run at a time."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from painmon.cohorts.finding import Patient, Run
from painmon.cohorts.paper_chain import CleanRun, clean_run
from painmon.engine.controls import StampedControl, Withhold
from painmon.engine.withholding import usual_withhold_s, withholds
from painmon.output.gate import is_session
from painmon.pipeline.arrays import Floats
from painmon.session.reader import Session
from painmon.study.estimable import without_inestimable
from painmon.study.layout import Layout
from painmon.study.single_trial import single_trials
from painmon.study.stats.missing import mean
from painmon_devices.labels import label_key
from painmon_devices.recording import Event, Recording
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
    withheld: bool


def measure_patient(patient: Patient, pain: Collection[str], model: Model | None) -> list[Measured]:
    """Measure every run. `pain` holds label keys. Without a `model`, the index is NaN."""
    runs = zip(patient.paths, patient.runs(), strict=True)
    return [_measure(run, _withheld(path, run.recording), pain, model) for path, run in runs]


def _withheld(path: Path, recording: Recording) -> list[tuple[float, Withhold]]:
    """Each withholding and its onset: for a session's own times, as finally corrected."""
    if not is_session(path):
        return list(withholds(recording))
    session = Session(path)
    until_s = {c.key: c.until_s for _, c in session.controls() if isinstance(c, Withhold)}
    stored = [(mark.event, mark.withhold_s) for mark in session.marks()]
    for count, marker in enumerate(session.entries(Event), 1):  # markers' keys count down from -1
        stored.append((marker, until_s.get(-count, marker.onset_s) - marker.onset_s))
    return [
        (event.onset_s, Withhold(key, event.label, event.onset_s + length_s))
        for key, (event, stored_s) in enumerate(sorted(stored, key=lambda each: each[0].onset_s))
        if (length_s := stored_s or usual_withhold_s(event.label))
    ]


def _measure(
    run: Run, withheld: list[tuple[float, Withhold]], pain: Collection[str], model: Model | None
) -> Measured:
    recording = run.recording
    resting = not recording.events or run.task.casefold().startswith("rest")
    causes = {(onset_s, each.reason) for onset_s, each in withheld}
    events = tuple(
        event
        for event in recording.events
        if (event.onset_s, event.label) not in causes or label_key(event.label) in pain
    )
    # Withheld time becomes a gap before any filter can spread it.
    values = recording.values.copy() if withheld else recording.values
    for onset_s, each in withheld:
        values[slice(*recording.time_s.searchsorted([onset_s, each.until_s]))] = np.nan
    clean = clean_run(replace(run, recording=replace(recording, values=values, events=events)))
    clean = without_inestimable(clean, events)
    if resting:
        events = ()  # such as the marks for its start and end
    index, quiet_index = np.full(len(events), np.nan), np.nan
    if model and events:
        from painmon.engine.scoring import score

        controls = [StampedControl(int(recording.time_s.searchsorted(t)), c) for t, c in withheld]
        readings = score(recording, model, run.montage, controls)
        by_second = {round(r.time_s): r.probability for r in readings if r.probability is not None}
        for _, each in withheld:  # the first readings afterwards still look back into it
            for offset_s in range(INDEX_DELAY_S):
                by_second.pop(round(each.until_s) + offset_s, None)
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
        bool(withheld),
    )
