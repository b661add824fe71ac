"""Runs that have been through the front end once, so that any feature stage can go over them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from painmon.engine.windows import next_window
from painmon.engine.withholding import withholds
from painmon.pipeline.arrays import Floats
from painmon.pipeline.frontend.chain import FrontEnd, Seconds
from painmon.pipeline.recipes.recipe import FeatureStage
from painmon_devices.errors import InputError
from painmon_devices.labels import DEFAULT_PAIN_LABEL, label_key, pain_labels
from painmon_devices.probe import Montage
from painmon_devices.recording import Chunk
from painmon_models.hblr.prediction import predict
from painmon_models.metrics.trace import Trace
from painmon_models.model import Classifier

if TYPE_CHECKING:
    from painmon.cohorts.finding import Run


@dataclass(frozen=True, eq=False)
class PreparedRun:
    task: str
    visit: str
    montage: Montage
    simulated: bool
    seconds: Seconds
    labels: frozenset[str]
    noxious_s: Floats
    other_s: Floats
    """The onsets of every event that is not noxious."""
    withheld_s: tuple[tuple[float, float], ...] = ()
    """The start and end of each interval after a marked vasopressor, dye or tilt."""

    @property
    def is_rest(self) -> bool:
        """Whether it has no events, or is named as rest and has only marks such as `start`."""
        return not self.labels or (self.task.lower().startswith("rest") and not self.noxious_s.size)

    def trace(self, probability: Floats | None = None, start_s: float = 0.0) -> Trace:
        """The run's readings beside its onsets. With no readings, it still sorts the seconds."""
        time_s = np.arange(1.0, len(self.seconds.quality) + 1)
        chance = np.zeros(len(time_s)) if probability is None else probability
        return Trace(time_s, chance, self.noxious_s, self.other_s, start_s)


def prepare(runs: Iterable["Run"], pain: Sequence[str], low_pass_hz: float) -> list[PreparedRun]:
    """One patient's runs, visit by visit and with rest first, which teaches the noise best."""
    keys = {label_key(label) for label in pain or [DEFAULT_PAIN_LABEL]}
    prepared = []
    for run in runs:
        recording = run.recording
        front = FrontEnd(run.montage, recording.info.quantity, low_pass_hz)
        blocks = list(front.step(Chunk(recording.time_s, recording.values)))
        if not blocks:
            continue
        onsets_s = np.array([event.onset_s for event in recording.events])
        noxious = np.array([label_key(event.label) in keys for event in recording.events], bool)
        prepared.append(
            PreparedRun(
                *(run.task, run.visit, run.montage, recording.info.simulated),
                Seconds(*map(np.concatenate, zip(*blocks, strict=True))),
                frozenset(event.label for event in recording.events),
                *(np.unique(onsets_s[noxious]), np.unique(onsets_s[~noxious])),
                tuple((onset_s, control.until_s) for onset_s, control in withholds(recording)),
            )
        )
    visits = list(dict.fromkeys(run.visit for run in prepared))
    return sorted(prepared, key=lambda run: (visits.index(run.visit), not run.is_rest))


def check_labels(runs: Iterable[PreparedRun], pain: Sequence[str], where: str) -> None:
    """Refuse a noxious label that no run has, and list those that they do have."""
    try:
        pain_labels(pain, {label for run in runs for label in run.labels})
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def windows(stage: FeatureStage, run: PreparedRun) -> Iterator[tuple[int, Floats]]:
    """Step `stage` through a run. Yield the index and features of each second that has a number."""
    for index in range(len(run.seconds.quality)):
        withheld = any(from_s <= index + 1 <= until_s for from_s, until_s in run.withheld_s)
        features = next_window(stage, run.seconds, index, withheld)[1]
        if features is not None:
            yield index, features


def empty_table(stage: FeatureStage, run: PreparedRun) -> Floats:
    return np.full((len(run.seconds.quality), stage.width), np.nan)


def feature_table(stage: FeatureStage, run: PreparedRun) -> Floats:
    """(second, feature), NaN where there is no number."""
    table = empty_table(stage, run)
    for index, features in windows(stage, run):
        table[index] = features
    return table


def probabilities(classifier: Classifier, table: Floats) -> Floats:
    """A probability for each row of a feature table, NaN where there is no number."""
    valid = np.isfinite(table[:, 0])
    chance = np.full(len(table), np.nan)
    chance[valid] = predict(classifier, table[valid])[:, 0]
    return chance
