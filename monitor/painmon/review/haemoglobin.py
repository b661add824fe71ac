"""A whole recording's processed HbO and HbR, with what is wrong with it and when."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from painmon.cohorts.finding import Run, Source, open_source
from painmon.cohorts.runs import graded
from painmon.engine.reading import Status
from painmon.engine.scorer import Scorer
from painmon.engine.trend import spells
from painmon.pipeline.frontend.fault import Fault
from painmon.pipeline.frontend.haemoglobin import RATE_HZ
from painmon.pipeline.recipes import load_model, recipe_of
from painmon_devices import limits
from painmon_devices.errors import InputError
from painmon_devices.probe import Montage
from painmon_devices.profile import Profile
from painmon_devices.selection import select_montage
from painmon_models.arrays import Codes, Flags, Floats

_SOUND = (Status.OK, Status.DEGRADED, Status.BASELINE, Status.SETTLING)
"""In the last two there is no number yet, but nothing is wrong with the signal."""
_DELAY_CYCLES = 0.42
"""The front end's low-pass delays slow waves by this share of its cutoff's period."""
_MOST_DEAD = 0.5
"""A pair that is dead for more of the time is a bad channel, and not one with bad spans."""


class BadSpan(NamedTuple):
    onset_s: float
    duration_s: float
    cause: str
    pair: int | None = None
    """Its index in the montage's pairs, unless the whole probe is affected."""


@dataclass(frozen=True, eq=False)
class Processed:
    run: Run
    low_pass_hz: float
    haemoglobin_um: Floats
    """(time, pair, HbO or HbR) at `RATE_HZ` from 0 s. Through a fault it holds its level."""
    fault: Codes
    """(second, pair)"""
    statuses: list[Status]

    @property
    def dead_share(self) -> Floats:
        """(pair,): of the seconds in which any pair was alive."""
        dead = self.fault > Fault.MOTION
        judged = ~dead.all(axis=1)
        return np.asarray(dead[judged].mean(axis=0) if judged.any() else np.ones(dead.shape[1]))

    @property
    def is_bad(self) -> Flags:
        return self.dead_share > _MOST_DEAD

    def bad_spans(self) -> list[BadSpan]:
        """Where the monitor would refuse the signal, and where one otherwise good pair is dead."""
        spans, statuses = [], np.array(self.statuses)
        usable = np.isin(statuses, _SOUND)
        for status in np.unique(statuses[~usable]).tolist():
            spans += _spans(statuses == status, status)
        for pair in np.flatnonzero(~self.is_bad).tolist():
            fault = np.where(usable, self.fault[:, pair], Fault.NONE)
            for code in np.unique(fault[fault > Fault.MOTION]).tolist():
                spans += _spans(fault == code, Fault(code).name, pair)
        return spans


def _spans(seconds: Flags, cause: str, pair: int | None = None) -> list[BadSpan]:
    return [BadSpan(first, end - first, cause.lower(), pair) for first, end in spells(seconds)]


def process(
    source: Source, profile: Profile | None, channels: str | None, events: Path | None
) -> Processed:
    """Take a run through the monitor's own front end, and line the result up with its events.

    Looking at a signal needs no forehead, so without `channels` it takes the whole probe.
    """
    recording, recipe = open_source(source, profile, events).recording, recipe_of(load_model())
    probe = recording.info.probe
    montage = Montage(probe, tuple(range(len(probe.pairs))))
    with limits.blaming(source):
        if channels is not None or all(pair.is_short for pair in probe.pairs):
            montage = select_montage(probe, channels or "all", profile, None)
        run = Run(recording, montage, source.stem)
        if not (found := graded([run], (), recipe)):
            raise InputError("it lasts under a second. Give a longer recording.")
    seconds, scorer = found[0].seconds, Scorer(recipe.stage(montage), montage)
    for stamped in run.controls:
        scorer.apply(stamped.control)
    statuses = [scorer.step(seconds, index)[0] for index in range(len(seconds.quality))]
    late_um = seconds.haemoglobin_um.reshape(-1, len(montage.used), 2)
    # Its first sample ends the first half second. The last is held to the recording's end.
    early = round(_DELAY_CYCLES / recipe.low_pass_hz * RATE_HZ) - 1
    samples = early + np.arange(math.ceil(recording.time_s[-1] * RATE_HZ))
    on_time_um = late_um.take(samples, axis=0, mode="clip")
    return Processed(run, recipe.low_pass_hz, on_time_um, seconds.fault, statuses)


def to_mne(processed: Processed) -> Any:
    """As the `Raw` that MNE's `beer_lambert_law` gives: molar, with each pair's HbO then HbR."""
    from mne import Annotations

    from painmon.review.raw import new_raw

    run, molar = processed.run, processed.haemoglobin_um * 1e-6
    raw = new_raw(run.montage.monitored, molar, RATE_HZ, ("hbo", "hbr"))
    names = np.reshape(raw.ch_names, (-1, 2))
    raw.info["bads"] = names[processed.is_bad].ravel().tolist()
    raw.info["description"] = "Simulated" if run.recording.info.simulated else None
    events = (*run.recording.events, *run.recording.excluded)
    marks: list[tuple[float, float, str, list[str]]]
    marks = [(event.onset_s, event.duration_s, event.label, []) for event in events]
    for span in processed.bad_spans():
        channels = [] if span.pair is None else names[span.pair].tolist()
        marks.append((span.onset_s, span.duration_s, f"BAD_{span.cause}", channels))
    if marks:
        onset, duration, description, ch_names = zip(*marks, strict=True)
        annotations = Annotations(onset, duration, description, ch_names=ch_names)
        raw.set_annotations(annotations, emit_warning=False)
    return raw
