"""Scoring a file: a recording from scratch, or a session as it was monitored."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from painmon.cohorts.finding import Source, open_source
from painmon.engine.controls import event_controls, rescoring_controls
from painmon.engine.engine import monitor
from painmon.engine.learning import Learning
from painmon.engine.montage import choose_montage
from painmon.engine.reading import Reading
from painmon.pipeline.recipes import load_model
from painmon.session.recordings import Opened
from painmon_devices import limits
from painmon_devices.labels import pain_labels
from painmon_devices.probe import Montage
from painmon_devices.profiles import load_profile
from painmon_models.model import Model


class Scored(NamedTuple):
    model: Model
    montage: Montage
    readings: list[Reading]
    simulated: bool
    learning: Learning

    def summary(self) -> str:
        counts = Counter(reading.status.value for reading in self.readings).most_common()
        text = f"{len(self.readings)} s" + "".join(f", {n} {name}" for name, n in counts)
        text += ". The signal is simulated" * self.simulated
        return text + ". The model was trained on simulation" * self.model.card.simulated + "."


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """How to score any recording. What is left unsaid is a session's own, or the default."""

    model: Model | Path | None = None
    device: str | None = None
    channels: str | None = None
    events: Path | None = None
    pain: tuple[str, ...] = ()
    learn: bool = True

    def open(self, source: Source) -> Opened:
        return open_source(source, load_profile(self.device), self.events)

    def score_alone(self, source: Source) -> Scored:
        """Score a recording that must have each `pain` label, or that label is a slip."""
        opened = self.open(source)
        if self.pain:
            with limits.blaming(source):
                pain_labels(self.pain, (event.label for event in opened.recording.events))
        return self.score_opened(source, opened)

    def score_opened(self, source: Source, opened: Opened) -> Scored:
        recording, montage, session = opened
        model = load_model(self.model) if isinstance(self.model, Path) else self.model
        model = model or (session.models[0] if session else load_model())
        if self.channels is not None or not montage:
            profile = load_profile(self.device)
            with limits.blaming(source):
                montage = choose_montage(recording.info.probe, model, self.channels, profile)
        # A session is scored as it was shown. Another model or other events make it an analysis,
        # which takes the events as finally corrected.
        as_shown = session and not (self.model or self.events)
        controls = rescoring_controls(
            session.controls() if session else (),
            corrected=None if as_shown else event_controls(recording),
            other_model=bool(self.model),
            pain=self.pain,
            learn=self.learn,
        )
        readings, learning = monitor(recording, model, montage, controls)
        return Scored(model, montage, readings, recording.info.simulated, learning)


@dataclass(frozen=True)
class Request(Scoring):
    """The scoring of one file, as `replay` asks for it."""

    path: Path
    unblind: bool = False

    def score(self, opened: Opened | None = None) -> Scored:
        return self.score_opened(self.path, opened or self.open(self.path))
