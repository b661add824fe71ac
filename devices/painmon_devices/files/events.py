"""Events tables: BIDS `events.tsv`, or whatever a user keeps in a spreadsheet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from painmon_devices import limits
from painmon_devices.errors import InputError
from painmon_devices.labels import WITHHOLD_COLUMN, confound, label_key
from painmon_devices.lsl.description import marker_label
from painmon_devices.recording import Event, Recording, Times, printable_event
from painmon_devices.tables import Table, read_table

REJECTED_VALUES = (-1, -2)
"""Homer's signs for a trial that was rejected by hand or by a rule."""

_SECONDS_PER_UNIT = {"": 1.0, "_ms": 1e-3, "_min": 60.0, "_minutes": 60.0}
_SECONDS_PER_UNIT |= dict.fromkeys(("_s", "_sec", "_secs", "_seconds"), 1.0)
_ONSETS = ("onset", "onset_time", "start", "start_time", "time")
_LABELS = ("trial_type", "trialtype", "label", "condition", "event", "event_type", "stimulus")
_LABELS_AT_A_PINCH = ("marker", "type", "name", "description", "value")


def read_events(path: Path) -> list[Event]:
    """Return a table's events, less rejected trials. Onsets count from the first sample."""
    with limits.blaming(path):
        table = read_table(path, _is_header, "the columns onset (in seconds) and trial_type")
        if len(table.rows) > limits.MAX_EVENTS:
            raise InputError(f"it has over {limits.MAX_EVENTS:,} events, the limit. Keep fewer.")
        onset_name, onsets_s = _seconds(table, _ONSETS)
        duration_name, durations_s = _seconds(table, ["duration"])
        label_name = next((n for n in (*_LABELS, *_LABELS_AT_A_PINCH) if n in table.header), "")
        if onsets_s and not label_name:
            raise InputError("its events have no labels. Add a column called trial_type.")
        extras = {
            name: table.text(name)
            for name in table.header
            if name not in (onset_name, duration_name, label_name)
        }
        if min(table.numbers(WITHHOLD_COLUMN).values(), default=0) < 0:
            raise InputError(f"it has a negative {WITHHOLD_COLUMN}. Correct it.")
        events = []
        for line, row in table.rows.items():
            columns = {name: cells[line] for name, cells in extras.items() if line in cells}
            has_onset, has_label = line in onsets_s, label_name in row
            # BIDS allows a trial_type of n/a. Elsewhere a blank may mean "as above".
            is_event = has_label or (has_onset and not path.name.endswith("_events.tsv"))
            if not is_event or _is_rejected(row | columns):
                continue
            if not (has_onset and has_label):
                lacking = label_name if has_onset else onset_name
                raise InputError(f"line {line} has no {lacking}. Fill it in, or remove the row.")
            if durations_s.get(line, 0) < 0:
                raise InputError(f"line {line} has a negative duration. Correct it.")
            events.append(Event(onsets_s[line], row[label_name], durations_s.get(line, 0), columns))
        return events


def trigger_events(stamps_s: Times, levels: NDArray[Any]) -> list[Event]:
    """Return an event wherever a sampled trigger line takes a new level other than 0."""
    changes = np.flatnonzero(np.concatenate([[True], levels[1:] != levels[:-1]]))
    labels = ((at, marker_label([levels[at]])) for at in changes)
    return [Event(float(stamps_s[at]), label) for at, label in labels if label]


def events_within(
    recording: Recording,
    events: Sequence[Event],
    table: Path | None,
    replaced: Sequence[Event] = (),
) -> Recording:
    """Return the recording with those `events` that fall inside it, once each, noting the rest.

    `table` is where they came from, if not from the recording itself. Of the events that it
    `replaced`, drugs and tilts stay: a list of stimuli must not end their withholding.
    """
    # A stimulus on the first sample may be stamped a fraction of a sample before it.
    earliest_s, end_s = -1 / recording.info.rate_hz, recording.duration_s
    inside = [
        replace(event, onset_s=0.0) if event.onset_s < 0 else event
        for event in map(printable_event, events)
        if earliest_s <= event.onset_s < end_s
    ]
    outside = len(events) - len(inside)
    # An onset of 0 fits whatever unit or clock the others are in.
    if table and outside and not any(event.onset_s for event in inside):
        raise InputError(
            f"{table}: its events fall outside the recording's {end_s:.0f} s. "
            "Give onsets in seconds from the first sample."
        )
    notes = recording.notes
    if outside:
        notes += (f"Events left out, as they fall outside its {end_s:.0f} s: {outside}.",)
    # A stimulus listed twice would share its response between both entries.
    distinct = {(event.onset_s, label_key(event.label)): event for event in reversed(inside)}
    if repeats := len(inside) - len(distinct):
        notes += (f"Events left out, as they repeat another's onset and label: {repeats}.",)
    kept = [
        own
        for own in map(printable_event, replaced)
        if (confound(own.label) or WITHHOLD_COLUMN in own.columns)
        and own.onset_s < end_s
        and not _is_listed(own, inside)
    ]
    if kept:
        notes += (f"Its own drug and tilt events are kept beside the table's: {len(kept)}.",)
    ordered = sorted([*distinct.values(), *kept], key=lambda event: (event.onset_s, event.label))
    return replace(recording, events=tuple(ordered), notes=notes)


def _is_listed(own: Event, events: Sequence[Event]) -> bool:
    # Within a second, as a table's onsets may be rounded.
    near = (event for event in events if abs(event.onset_s - own.onset_s) < 1)
    kind = confound(own.label) or own.label
    return any(kind in (confound(event.label), event.label) for event in near)


def _time_column(header: Sequence[str], names: Sequence[str]) -> tuple[str, float]:
    """Return the first of `names` in the header, and the seconds in the unit that follows it."""
    spellings = ((n + unit, s) for n in names for unit, s in _SECONDS_PER_UNIT.items())
    return next((spelling for spelling in spellings if spelling[0] in header), ("", 1.0))


def _is_header(header: Sequence[str]) -> bool:
    # A title such as "Start time, 10:15" names a time too, but neither an onset nor a label.
    name, _ = _time_column(header, _ONSETS)
    has_label = any(label in header for label in (*_LABELS, *_LABELS_AT_A_PINCH))
    return name.startswith("onset") or (bool(name) and has_label)


def _seconds(table: Table, names: Sequence[str]) -> tuple[str, dict[int, float]]:
    name, factor = _time_column(table.header, names)
    return name, {line: value * factor for line, value in table.numbers(name).items()}


def _is_rejected(row: Mapping[str, str]) -> bool:
    value = row.get("value", row.get("amplitude", ""))
    return (
        re.sub(r"\.0*$", "", value) in map(str, REJECTED_VALUES)
        or row.get("rejected", "").casefold() in ("1", "true", "yes", "y", "x")
        or row.get("status", "").casefold() in ("bad", "rejected")
    )
