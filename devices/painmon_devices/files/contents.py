"""What every format's reader returns: the file's own account of itself, not yet judged."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from painmon_devices.columns import Declaration
from painmon_devices.recording import Event, Times


@dataclass(frozen=True, eq=False)
class Contents:
    """One recording as stored."""

    declared: Declaration
    blocks: Iterable[NDArray[Any]]
    """Consecutive (sample, column) arrays. A generator is read only if the limits are met."""
    stamps_s: Times
    declared_hz: float | None = None
    events: Sequence[Event] = ()
    """On the clock of `stamps_s`."""
    simulated: bool = False
    notes: Sequence[str] = ()
    bad_pairs: Collection[str] = ()
    """The names of the pairs that the user marked bad. Bad time is among the events."""
    aux: Mapping[str, Sequence[Event]] = field(default_factory=dict)
    """The pulses on each auxiliary channel, on the clock of `stamps_s`."""
    started: datetime | None = None
    """When the first sample was taken, by which MNE times the annotations that it saves."""
    was_bridged: bool = False
    """Whether it is an export of painmon's, whose invalid samples have been put back."""


def block_rows(width: int) -> int:
    """Return how many samples of `width` columns to read at a time: a few MB."""
    return max(1_000_000 // width, 1)
