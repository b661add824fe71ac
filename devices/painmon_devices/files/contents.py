"""What every format's reader returns: the file's own account of itself, not yet judged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from painmon_devices.optodes import Optodes
from painmon_devices.profile import Column, Scale
from painmon_devices.recording import Event, Times


@dataclass(frozen=True)
class Geometry:
    """Columns and optodes. None is what the file does not say, and a profile may."""

    columns: Sequence[Column | None] | None
    optodes: Optodes | None
    wavelengths_nm: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Contents:
    """One recording as stored."""

    geometry: Geometry
    scale: Scale | None
    width: int
    blocks: Iterable[NDArray[Any]]
    """Consecutive (sample, column) arrays. A generator is read only if the limits are met."""
    stamps_s: Times
    declared_hz: float | None = None
    events: Sequence[Event] = ()
    """On the clock of `stamps_s`."""
    simulated: bool = False
    notes: Sequence[str] = ()


def block_rows(width: int) -> int:
    """Return how many samples of `width` columns to read at a time: a few MB."""
    return max(1_000_000 // width, 1)
