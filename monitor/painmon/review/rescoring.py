"""Scoring a file: a recording from scratch, or a session as it was monitored."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from painmon.engine.controls import UseModel
from painmon.engine.engine import event_controls, score
from painmon.engine.marks import Mark
from painmon.engine.montage import choose_montage
from painmon.engine.reading import Reading
from painmon.pipeline.recipes import load_model
from painmon.session.recordings import Opened, open_file
from painmon_devices import limits
from painmon_devices.probe import Montage
from painmon_devices.profiles import load_profile
from painmon_models.model import Model


class Scored(NamedTuple):
    model: Model
    montage: Montage
    readings: list[Reading]
    simulated: bool

    def summary(self) -> str:
        counts = Counter(reading.status.value for reading in self.readings).most_common()
        text = f"{len(self.readings)} s" + "".join(f", {n} {name}" for name, n in counts)
        text += ". The signal is simulated" * self.simulated
        return text + ". The model was trained on simulation" * self.model.card.simulated + "."


@dataclass(frozen=True)
class Request:
    """A file, and the options with which `score` and `replay` read it."""

    path: Path
    model: Path | None = None
    device: str | None = None
    channels: str | None = None
    events: Path | None = None
    unblind: bool = False

    def open(self) -> Opened:
        return open_file(self.path, load_profile(self.device), self.events)

    def score(self, opened: Opened | None = None) -> Scored:
        """A session is scored as it was shown. Another model or other events make it an analysis,
        which takes the events as finally corrected."""
        model = load_model(self.model)
        recording, montage, session = opened or self.open()
        controls = event_controls(recording)
        if session:
            model = model if self.model else session.models[0]
            replaced = (Mark, UseModel) if self.model else (Mark,) if self.events else ()
            kept = [each for each in session.controls() if not isinstance(each.control, replaced)]
            controls = [*controls, *kept] if replaced else kept
        if self.channels or not montage:
            profile = load_profile(self.device)
            with limits.blaming(self.path):
                montage = choose_montage(recording.info.probe, model, self.channels, profile)
        readings = score(recording, model, montage, controls)
        return Scored(model, montage, readings, recording.info.simulated)
