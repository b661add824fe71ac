"""The marker streams that belong with a stream of light."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as NotYet

from painmon_devices.clock import SampleClock
from painmon_devices.lsl.description import Description, marker_label
from painmon_devices.lsl.discovery import Found, is_ready
from painmon_devices.recording import Event

MARKER_BUFFER = 30_000
_PULL = 256
_HOLD_S = 3.0
_REACH_S = 600.0


@dataclass(frozen=True)
class Marker:
    """A label, stamped on the clock of the light's computer."""

    stamp_s: float
    label: str


def belongs(markers: Description, light: Description, others: Sequence[Description]) -> bool:
    """Whether markers are this patient's, given the other light streams within reach.

    painmon's own marker streams name their light. Any other is taken to be ours unless another
    device could claim it, in which case it must share more with ours: a name, or a computer.
    """
    if markers.light_id:
        return markers.light_id == light.source_id

    def kinship(device: Description) -> tuple[bool, bool]:
        named = markers.name.casefold().startswith(device.name.casefold())
        numbered = bool(device.source_id) and markers.source_id.startswith(device.source_id)
        return named or numbered, markers.host == device.host

    return all(kinship(light) > kinship(other) for other in others if not other.light_id)


class MarkerInlet:
    """One marker stream. Nothing here blocks, so the thread that takes the light can poll it."""

    def __init__(self, found: Found) -> None:
        self._description = found.description
        self._inlet = found.inlet(MARKER_BUFFER)
        self._level = ""
        self._is_open = False
        self.is_spent = False
        """Whether its sender has gone."""

    def open(self) -> bool:
        """Take the next step towards subscribing, and say whether there is none left."""
        try:
            if not self._is_open and is_ready(self._inlet, self._description.uid):
                self._inlet.open_stream(0.0)
                self._is_open = True
        except NotYet:
            pass
        except LostError:
            self.is_spent = True
        return self._is_open or self.is_spent

    def pull(self, light: Description, light_inlet: pylsl.StreamInlet) -> Iterator[Marker]:
        """The markers that have arrived. They wait in the inlet until both clocks are known."""
        if not self.open() or self.is_spent:
            return
        offset_s = 0.0
        try:
            if self._description.host != light.host:
                offset_s = self._inlet.time_correction(0.0) - light_inlet.time_correction(0.0)
            # As bytes, because one marker that is not UTF-8 would lose its whole chunk.
            samples, stamps = self._inlet.pull_chunk(0.0, _PULL, as_numpy=True)
        except NotYet:
            return
        except LostError:
            self.is_spent = True
            return
        for sample, stamp_s in zip(samples, stamps, strict=True):
            label = marker_label(sample)
            if label and label != self._level:
                yield Marker(float(stamp_s) + offset_s, label)
            if self._description.rate_hz:  # a sampled trigger line holds its level
                self._level = label


class MarkerQueue:
    """Holds markers until the light has caught up with them, then places them in sample time."""

    def __init__(self, clock: SampleClock, shares_clock: bool) -> None:
        self._clock = clock
        self._reach_s = math.inf if shares_clock else _REACH_S
        self._waiting: list[Marker] = []

    def add(self, markers: Iterable[Marker], idle_s: float) -> None:
        """Take markers that arrived `idle_s` after the latest sample."""
        now_s = self._clock.stamp_s + idle_s
        for marker in markers:
            # A device may stamp its light by a clock of its own; then arrival is all we know.
            foreign = (
                not math.isfinite(marker.stamp_s) or abs(marker.stamp_s - now_s) > self._reach_s
            )
            self._waiting.append(Marker(now_s, marker.label) if foreign else marker)

    def take(self, idle_s: float) -> list[Event]:
        """The events that are due. With no light for a while, all are."""
        due_s = self._clock.stamp_s if idle_s < _HOLD_S else math.inf
        if not self._waiting or math.isnan(due_s):
            return []
        due = [marker for marker in self._waiting if marker.stamp_s <= due_s]
        self._waiting = [marker for marker in self._waiting if marker.stamp_s > due_s]
        onsets = [(round(self._clock.locate(marker.stamp_s), 6), marker.label) for marker in due]
        return [Event(onset_s, label) for onset_s, label in sorted(onsets) if onset_s >= 0]
