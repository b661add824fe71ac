"""A case's events, and the time for which some of them withhold the number."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from painmon_devices.labels import WITHHOLD_COLUMN, confound
from painmon_devices.recording import Event, printable_event

WITHHOLD_S = {"vasopressor": 600.0, "dye": 1800.0, "table tilt": 180.0}
"""Dye distorts the light for up to 28 min. The other two times are assumptions."""
ONE_TOUCH = ("incision", "intubation", "opioid", "vasopressor", "dye", "table tilt")
NOTE = "note"
"""The label of a free-text event."""


@dataclass(frozen=True, kw_only=True)
class Mark(Event):
    """An event, from the touch to the engine and the session. It replaces any with its key."""

    key: int = 0
    """Positive for the user's own, negative for a stream's or a file's, and 0 until entered."""
    note: str = ""
    """Free text, which may name someone. Keep it out of the label: exports leave notes out."""
    withhold_s: float | None = None
    """How long after its onset the number is withheld. None is the usual time for its label."""
    removed: bool = False

    @property
    def editable(self) -> bool:
        return self.key > 0

    @property
    def until_s(self) -> float:
        """When its withholding ends."""
        return self.onset_s + (self.withhold_s or 0.0)

    def as_event(self, notes: bool = True) -> Event:
        """As a file holds it: printable, with any note or unusual withholding time in columns."""
        columns = {**self.columns, "note": self.note} if notes and self.note else {**self.columns}
        if self.withhold_s not in (None, WITHHOLD_S.get(confound(self.label), 0.0)):
            columns[WITHHOLD_COLUMN] = f"{self.withhold_s:g}"
        return printable_event(Event(self.onset_s, self.label, self.duration_s, columns))


class Marks:
    """The events as corrected so far."""

    def __init__(self, history: Iterable[Event] = ()) -> None:
        self._marks: dict[int, Mark] = {}
        self._last_keys = {1: 0, -1: 0}
        self._withholding: Mark | None = None
        self._review_s = -math.inf
        for event in history:
            self.enter(self.complete(event))

    def __contains__(self, key: int) -> bool:
        return key in self._marks

    @cached_property
    def in_order(self) -> tuple[Mark, ...]:
        return tuple(sorted(self._marks.values(), key=lambda mark: mark.onset_s))

    def complete(self, event: Event, times_s: Mapping[str, float] = WITHHOLD_S) -> Mark:
        """Give an event the key and the withholding time that it lacks."""
        if isinstance(event, Mark):
            mark = event if event.key else replace(event, key=self._last_keys[1] + 1)
        else:
            own_s = event.columns.get(WITHHOLD_COLUMN)
            withhold_s = None if own_s is None else float(own_s)
            mark = Mark(**vars(event), key=-self._last_keys[-1] - 1, withhold_s=withhold_s)
        if mark.withhold_s is None:
            return replace(mark, withhold_s=times_s.get(confound(mark.label), 0.0))
        return mark

    def enter(self, mark: Mark) -> None:
        """Add, correct or remove a complete mark."""
        self._marks[mark.key], sign = mark, 1 if mark.editable else -1
        self._last_keys[sign] = max(self._last_keys[sign], abs(mark.key))
        if mark.removed:
            del self._marks[mark.key]
        vars(self).pop("in_order", None)
        if mark.withhold_s or self._withholding:
            self._review_s = -math.inf

    def withholding(self, time_s: float) -> Mark | None:
        """Of the marks that withhold this second, the last to end. Time must not go back."""
        if time_s >= self._review_s:
            due = [m for m in self._marks.values() if m.withhold_s and m.until_s >= time_s]
            begun = (mark for mark in due if mark.onset_s <= time_s)
            self._withholding = max(begun, key=lambda mark: mark.until_s, default=None)
            changes_s = (mark.until_s if mark.onset_s <= time_s else mark.onset_s for mark in due)
            self._review_s = min(changes_s, default=math.inf)
        return self._withholding
