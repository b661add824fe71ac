"""A case's events: those that the user marks, and a stream's markers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from painmon.engine.controls import Withhold
from painmon.engine.withholding import WITHHOLD_S
from painmon.session.reader import Session
from painmon.session.records import Mark
from painmon_devices.labels import confound
from painmon_devices.recording import Event

ONE_TOUCH = ("incision", "intubation", "opioid", "vasopressor", "dye", "table tilt")
NOTE = "note"
"""The label of a free-text event."""


@dataclass(frozen=True)
class MarkedEvent:
    """An event on the trend: marked by the user, prompted by calibration, or an LSL marker."""

    key: int
    time_s: float
    label: str
    note: str = ""
    withhold_s: float = 0.0
    """The number is withheld until this long after `time_s`."""
    editable: bool = True

    @classmethod
    def of(cls, mark: Mark) -> MarkedEvent:
        return cls(mark.key, mark.event.onset_s, mark.event.label, mark.note, mark.withhold_s)

    def as_mark(self, entered_s: float, removed: bool = False) -> Mark:
        """The session's record of this event, or of its correction or removal."""
        event = Event(self.time_s, self.label)
        return Mark(entered_s, self.key, event, self.note, self.withhold_s, removed)


class EventList:
    """A case's events. Marks have positive keys; a stream's markers, which are fixed, negative."""

    def __init__(self, markers: Iterable[Event] = ()) -> None:
        self._events: dict[int, MarkedEvent] = {}
        self._in_order: tuple[MarkedEvent, ...] | None = None
        self._markers = 0
        self.next_key = 1
        for marker in markers:
            self.add_marker(marker)

    @classmethod
    def of(cls, session: Session) -> EventList:
        """A stored case's events, each withholding for as long as it last did."""
        events, controls = cls(), (control for _, control in session.controls())
        until_s = {each.key: each.until_s for each in controls if isinstance(each, Withhold)}
        for mark in session.entries(Mark):
            events.enter(mark)
        for marker in session.entries(Event):
            event = events.add_marker(marker)
            withhold_s = until_s.get(event.key, event.time_s) - event.time_s
            events.put(replace(event, withhold_s=withhold_s))
        return events

    @property
    def events(self) -> tuple[MarkedEvent, ...]:
        """All of them, in time order."""
        if self._in_order is None:
            self._in_order = tuple(sorted(self._events.values(), key=lambda event: event.time_s))
        return self._in_order

    def marked(self, key: int) -> MarkedEvent | None:
        """The event with this key, if it still exists and may be changed."""
        return self._events.get(key) if key > 0 else None

    def put(self, event: MarkedEvent) -> None:
        """Add an event, or replace the one with its key."""
        self._events[event.key], self._in_order = event, None

    def enter(self, mark: Mark) -> None:
        """Add, correct or remove a mark."""
        self.put(MarkedEvent.of(mark))
        self.next_key = max(self.next_key, mark.key + 1)
        if mark.removed:
            del self._events[mark.key]

    def add_marker(self, marker: Event, times_s: Mapping[str, float] = WITHHOLD_S) -> MarkedEvent:
        """Add a stream's marker, which withholds the number as a mark with its label would."""
        self._markers += 1
        withhold_s = times_s.get(confound(marker.label), 0.0)
        event = MarkedEvent(-self._markers, marker.onset_s, marker.label, "", withhold_s, False)
        self.put(event)
        return event
