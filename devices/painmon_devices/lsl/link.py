"""The inlets to one sender of light and to its marker streams."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from painmon_devices.lsl.discovery import Found, is_ready, light_buffer
from painmon_devices.lsl.markers import Marker, MarkerInlet, belongs
from painmon_devices.recording import Times, Values

_PULL_VALUES = 2**16
_MARKERS_FIRST_S = 2.0
_NOTHING = np.empty((0, 0, 2)), np.empty(0)


class Link:
    """One thread owns a link, because destroying an inlet during a pull hangs."""

    def __init__(self, found: Found) -> None:
        assert found.layout is not None
        self.found = found
        self._layout = found.layout
        self._inlet = found.inlet(light_buffer(found.description.columns))
        self._markers: dict[str, MarkerInlet] = {}
        self._said: set[str] = set()
        self._began_s = time.monotonic()
        self._pulling = False

    def find_markers(self, streams: Sequence[Found]) -> Iterator[str]:
        """Join the marker streams that have appeared, and say what was done with each."""
        light = self.found.description
        others = [found.description for found in streams if found.description.is_light]
        others = [other for other in others if other.uid != light.uid]
        self._markers = {uid: inlet for uid, inlet in self._markers.items() if not inlet.is_spent}
        for found in streams:
            markers = found.description
            if not markers.is_markers or markers.uid in self._markers:
                continue
            if belongs(markers, light, others):
                self._markers[markers.uid] = MarkerInlet(found)
                message = f"Taking markers from {markers.name!r}."
            elif markers.light_id:
                continue
            else:
                message = (
                    f"Ignoring markers from {markers.name!r}, which may be another device's. "
                    f"To use them, begin that stream's name with {light.name!r}."
                )
            if message not in self._said:
                self._said.add(message)
                yield message

    def pull_light(self, timeout_s: float) -> tuple[Values, Times]:
        """Values and stamps, as soon as there are any. Raises `LostError` if the sender is gone."""
        if not self._pulling:
            # A player starts when its light has a listener, so its markers need theirs first.
            waited = time.monotonic() - self._began_s > _MARKERS_FIRST_S
            marked = waited or all(inlet.open() for inlet in self._markers.values())
            self._pulling = is_ready(self._inlet, self.found.description.uid) and marked
            time.sleep(0.005)
            return _NOTHING
        most = _PULL_VALUES // self.found.description.columns
        raw, stamp_s = self._inlet.pull_chunk(timeout_s, most, min_samples=1, as_numpy=True)
        return (self._layout.columns.convert(raw), stamp_s.copy()) if len(stamp_s) else _NOTHING

    def pull_markers(self) -> Iterator[Marker]:
        """The markers that have arrived, from every stream."""
        for inlet in self._markers.values():
            yield from inlet.pull(self.found.description, self._inlet)
