"""The anaesthesia record that is attached to a case, already in the case's sample time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import PlainValidator

from painmon.engine.marks import Mark
from painmon_devices.labels import confound

Series = Annotated[NDArray[np.float64], PlainValidator(partial(np.asarray, dtype=float))]

DRUG_LABELS = ("opioid", "drug")
"""The labels of a record's drug events that do not withhold."""
_HELD_STEPS = 2.5
"""A value stands through one missed measurement, but not through two."""
_LONGEST_HOLD_S = 900.0
"""Blood pressure is charted at least every 5 min, so an older value says nothing of the present."""
_SAME_EVENT_S = 60.0
"""Charts give times to the minute."""


@dataclass(frozen=True, eq=False)
class Track:
    """One quantity, such as mean arterial pressure: finite values at increasing times."""

    name: str
    unit: str
    time_s: Series
    values: Series

    @property
    def title(self) -> str:
        return f"{self.name}, {self.unit}" if self.unit else self.name

    @property
    def hold_s(self) -> float:
        """For how long a value stands if no other follows it."""
        step_s = np.median(np.diff(self.time_s)) if len(self.time_s) > 1 else _LONGEST_HOLD_S
        return min(_HELD_STEPS * max(float(step_s), 1.0), _LONGEST_HOLD_S)

    def at(self, time_s: ArrayLike) -> NDArray[np.float64]:
        """Return the latest value at each time, as a monitor shows it, or NaN if it is stale."""
        latest = np.searchsorted(self.time_s, time_s, side="right") - 1
        fresh = (latest >= 0) & (np.subtract(time_s, self.time_s[latest]) <= self.hold_s)
        return np.where(fresh, self.values[latest], np.nan)


@dataclass(frozen=True, eq=False)
class AnaesthesiaRecord:
    """The part of a record that falls within its case, less whatever identifies the patient."""

    tracks: tuple[Track, ...] = ()
    events: tuple[Mark, ...] = ()
    """In time order. A label is one of painmon's own, and the record's words are in the note."""
    offset_s: float = 0.0
    """What was added to the record's times, to correct its clock."""
    source: str = ""
    """The kind of file, and how its times were read. Its name may name the patient."""
    sha256: str = ""
    """Of that file, so that no export replaces it."""

    def beside(self, marks: Sequence[Mark]) -> list[Mark]:
        """Return its events, less those that were also marked at the bedside, with unused keys."""
        unmatched, kept = list(marks), []
        for event in self.events:
            twin = next((mark for mark in unmatched if _same_event(mark, event)), None)
            if twin:
                unmatched.remove(twin)
            else:
                kept.append(event)
        first_key = min([0, *(mark.key for mark in marks)]) - 1
        return [replace(event, key=first_key - number) for number, event in enumerate(kept)]


def is_analysed(event: Mark) -> bool:
    """Tell whether analyses take a record's event. Its stimuli are timed too coarsely for them."""
    return bool(confound(event.label)) or event.label in DRUG_LABELS


def _same_event(mark: Mark, event: Mark) -> bool:
    if abs(mark.onset_s - event.onset_s) > _SAME_EVENT_S or event.label == "note":
        return False
    return (confound(mark.label) or mark.label) == event.label
