"""Gaps as MNE stores them: filler samples, under an event with a special label.

MNE and Homer assume even sampling, so a gap left in the times would shift every later event.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from painmon_devices.clock import timeline
from painmon_devices.recording import GAP_S, Event, Recording

GAP_LABEL = "BAD_ACQ_SKIP"


def fill_gaps(recording: Recording) -> Recording:
    """Return the recording evenly sampled, with NaN in its gaps and an event over each."""
    if len(recording.time_s) < 2:
        return recording
    rate_hz = timeline(recording.time_s, recording.info.rate_hz).rate_hz
    steps_s = np.diff(recording.time_s, prepend=recording.time_s[0])
    slots = np.where(steps_s > GAP_S, np.rint(steps_s * rate_hz), 1).cumsum(dtype=int) - 1
    time_s, values = np.arange(slots[-1] + 1) / rate_hz, recording.values
    # Events stay beside their samples, which move if the measured rate changed in mid-case.
    onsets_s = np.array([event.onset_s for event in recording.events], float)
    onsets_s += np.interp(onsets_s, recording.time_s, time_s[slots] - recording.time_s)
    events = [
        replace(event, onset_s=onset_s)
        for event, onset_s in zip(recording.events, onsets_s.round(6).tolist(), strict=True)
    ]
    if len(time_s) > len(slots):
        values = np.full((len(time_s), *values.shape[1:]), np.nan, values.dtype)
        values[slots] = recording.values
    for before in np.flatnonzero(np.diff(slots) > 1):
        start_s, stop_s = time_s[[slots[before] + 1, slots[before + 1]]].tolist()
        events.append(Event(start_s, GAP_LABEL, stop_s - start_s))
    events.sort(key=lambda event: event.onset_s)
    info = replace(recording.info, rate_hz=rate_hz)
    return replace(recording, info=info, time_s=time_s, values=values, events=tuple(events))


def restore_gaps(recording: Recording, events: Sequence[Event]) -> tuple[Recording, list[Event]]:
    """Undo `fill_gaps`, and MNE's own filling with zeros. Return the other events too.

    No sample that holds data is dropped: a gap event over any stays, as a span marked bad.
    """
    half_step_s = 0.5 / recording.info.rate_hz
    kept, others = np.ones(len(recording.time_s), bool), []
    for event in events:
        if event.label == GAP_LABEL and event.duration_s + 3 * half_step_s > GAP_S:
            ends_s = np.array([event.onset_s, event.onset_s + event.duration_s]) - half_step_s
            part = slice(*np.searchsorted(recording.time_s, ends_s))
            if not (np.abs(recording.values[part]) > 0).any():
                kept[part] = False
                continue
        others.append(event)
    kept[0] = True  # time counts from the first sample
    if not kept.all():
        recording = replace(recording, time_s=recording.time_s[kept], values=recording.values[kept])
    return recording, others
