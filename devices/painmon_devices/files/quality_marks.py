"""A user's own quality marks: bad pairs, and excluded time.

Whatever they cover becomes NaN as the file is read, so nothing downstream can use it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from painmon_devices.labels import WITHHOLD_COLUMN
from painmon_devices.profile import PAIR_NAME
from painmon_devices.recording import Event, Recording, Times, printable_event

SHORTEST_SPAN_S = 1.0
"""The pipeline bridges a few invalid samples, but a join between two runs must end its window."""

_EXCLUDING = re.compile(r"BAD|[Bb]ad(?![a-z])")
"""MNE's convention, less words such as `badge`."""


def is_exclusion(label: str) -> bool:
    """Tell whether an event marks time as bad, rather than being a stimulus."""
    return _EXCLUDING.match(label) is not None


def pairs_named(text: str) -> list[str]:
    """Return the pairs named in text, such as a span's label `BAD_motion S1_D1 S1_D2`."""
    names = (f"S{int(source)}_D{int(detector)}" for source, detector in PAIR_NAME.findall(text))
    return list(dict.fromkeys(names))


def runs_of(flags: NDArray[np.bool_]) -> list[list[int]]:
    """Return the first index and the stop of each run of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    runs: list[list[int]] = edges.reshape(-1, 2).tolist()
    return runs


def spans_where(flags: NDArray[np.bool_], time_s: Times, label: str) -> list[Event]:
    """Return a span over each run of flagged samples, up to the sample that follows it."""
    if not flags.any():
        return []
    ends_s = np.append(time_s, time_s[-1] + np.diff(time_s[-2:])).tolist()
    return [Event(ends_s[a], label, round(ends_s[b] - ends_s[a], 6)) for a, b in runs_of(flags)]


def exclude(recording: Recording, spans: Iterable[Event]) -> Recording:
    """Blank a newly read recording under its `bad_pairs` and these spans, in place."""
    distinct = {}
    for span in map(printable_event, spans):
        start_s, end_s = max(span.onset_s, 0.0), span.onset_s + span.duration_s
        if start_s < recording.duration_s and end_s >= 0:
            # A BIDS run may list a span both in its table and in its SNIRF file.
            key = round(start_s, 3), round(end_s, 3), span.label
            distinct[key] = Event(start_s, span.label, round(end_s - start_s, 6))
    if not distinct and not recording.bad_pairs:
        return recording
    recording = replace(recording, excluded=tuple(distinct[key] for key in sorted(distinct)))
    covered = _covered(recording)
    set_aside = recording.values[covered]
    recording.values[covered] = np.nan
    return replace(recording, set_aside=set_aside, notes=(*recording.notes, *_notes(recording)))


def withholding_spans(recording: Recording) -> list[Event]:
    """Return the bad spans of the whole probe as events that withhold, so as to give the reason."""
    return [
        replace(span, columns={WITHHOLD_COLUMN: str(max(span.duration_s, SHORTEST_SPAN_S))})
        for span in recording.excluded
        if not pairs_named(span.label)
    ]


def as_recorded(recording: Recording) -> Recording:
    """Undo the blanking, for a file that will hold both the light and the marks."""
    values = recording.values
    if recording.set_aside is not None:
        values = values.copy()
        values[_covered(recording)] = recording.set_aside
    events = (*recording.events, *recording.excluded)
    return replace(recording, values=values, events=events, excluded=(), set_aside=None)


def _covered(recording: Recording) -> NDArray[np.bool_]:
    """Which (sample, pair) the marks cover."""
    names = [pair.name for pair in recording.info.probe.pairs]
    covered = np.zeros(recording.values.shape[:2], bool)
    covered[:, np.isin(names, recording.bad_pairs)] = True
    for span in recording.excluded:
        ends_s = span.onset_s + np.array([0, max(span.duration_s, SHORTEST_SPAN_S)])
        first, stop = np.searchsorted(recording.time_s, ends_s - 0.5 / recording.info.rate_hz)
        named = pairs_named(span.label)
        covered[first:stop, np.isin(names, named) if named else slice(None)] = True
    return covered


def _notes(recording: Recording) -> Sequence[str]:
    notes = []
    if recording.bad_pairs:
        notes.append(f"Pairs marked bad, which are not used: {', '.join(recording.bad_pairs)}.")
    if spans := recording.excluded:
        total_s = sum(max(span.duration_s, SHORTEST_SPAN_S) for span in spans)
        notes.append(f"Spans marked bad, which are not used: {len(spans)}, {total_s:.1f} s in all.")
    return notes
