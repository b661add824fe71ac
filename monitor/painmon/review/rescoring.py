"""Scoring a file: a recording from scratch, or a session as it was monitored."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from operator import itemgetter
from pathlib import Path

from painmon.engine.controls import StampedControl, UseModel, Withhold
from painmon.engine.montage import choose_montage
from painmon.engine.reading import Reading
from painmon.engine.scoring import score, stamped_withholds
from painmon.output.gate import is_session
from painmon.session.reader import Session
from painmon.session.recordings import open_with_montage
from painmon.session.records import Mark
from painmon_devices import limits
from painmon_devices.labels import printable
from painmon_devices.probe import Montage
from painmon_devices.profiles import Profile, load_profile
from painmon_devices.recording import Recording
from painmon_models.model import Model
from painmon_models.model_file import load


def score_file(
    path: Path,
    model_path: Path | None,
    device: str | None,
    channels: str | None,
    events: Path | None = None,
) -> tuple[list[Reading], str]:
    """Return a file's readings, and a line that sums them up.

    A session keeps its baselines, its withheld intervals and, unless another is named, its models.
    """
    model, profile = load(model_path), load_profile(device)
    recording, monitored = open_with_montage(path, profile, events)
    controls: list[StampedControl] | None = None
    if is_session(path):
        session = Session(path)
        controls = list(session.controls())
        if model_path:
            controls = [each for each in controls if not isinstance(each.control, UseModel)]
        else:
            model = session.models[0]
        if events:
            controls = sorted([*controls, *_added_withholds(session, recording)], key=itemgetter(0))
    montage = montage_to_score(path, recording, monitored, model, channels, profile)
    readings = score(recording, model, montage, controls)

    counts = Counter(reading.status.value for reading in readings)
    summary = f"{len(readings)} s" + "".join(f", {n} {name}" for name, n in counts.most_common())
    if recording.info.simulated:
        summary += ". The signal is simulated"
    if model.card.simulated:
        summary += ". The model was trained on simulation"
    return readings, summary + "."


def _added_withholds(session: Session, recording: Recording) -> Iterator[StampedControl]:
    """Those of an events table, under keys that cannot replace the case's own."""
    own = {(event.onset_s, printable(event.label)) for event in session.events()}
    added = tuple(event for event in recording.events if (event.onset_s, event.label) not in own)
    keys = count(max((mark.key for mark in session.entries(Mark)), default=0) + 1)
    for sample, control in stamped_withholds(replace(recording, events=added)):
        assert isinstance(control, Withhold)
        yield StampedControl(sample, replace(control, key=next(keys)))


def montage_to_score(
    path: Path,
    recording: Recording,
    monitored: Montage | None,
    model: Model,
    channels: str | None,
    profile: Profile | None,
) -> Montage:
    """The pairs that the file says were monitored, unless it names none or others are asked for."""
    if monitored and not channels:
        return monitored
    with limits.blaming(path):
        return choose_montage(recording.info.probe, model, channels, profile)
