"""Publishing a recording, or the simulator, as if it were a device."""

import hashlib
import itertools
import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator

import numpy as np
import pylsl

from painmon_devices.lsl.discovery import light_buffer
from painmon_devices.lsl.outlets import device_outlets
from painmon_devices.recording import Chunk, Event, SignalInfo

log = logging.getLogger(__name__)

FASTEST_VALUES_HZ = 1_000_000
"""LSL has no back pressure and drops what overflows, so no speed sends more than this."""

_TICK_S = 0.02
_LINGER_S = 2.0
_FLUSH_S = 0.1


class Player:
    """Sends chunks and their events at `speed`, stamped with their own spacing whatever it is.

    The first `burst_s` of sample time go at once. Chunks may be of any size, and they and the
    events, which are in time order, may be endless. The source id defaults to a digest of the
    first chunk, so that a monitor rejoins the same recording and refuses another.
    """

    def __init__(
        self,
        name: str,
        info: SignalInfo,
        chunks: Iterable[Chunk],
        events: Iterable[Event] = (),
        speed: float = 1.0,
        burst_s: float = 0.0,
        source_id: str | None = None,
    ) -> None:
        self._name, self._info, self._source_id = name, info, source_id
        self._chunks, self._events = iter(chunks), iter(events)
        self._speed, self._burst_s = speed, burst_s
        self._fastest_hz = FASTEST_VALUES_HZ / max(2 * len(info.probe.pairs), 20)
        self.samples_sent = 0

    def run(self, stop: threading.Event) -> None:
        """Wait for a listener, so that it misses nothing, then play to the end or until `stop`."""
        first = next(self._chunks)
        digest = hashlib.sha256(first.values.tobytes()).hexdigest()
        source_id = self._source_id or f"painmon-{digest[:12]}"
        light, markers = device_outlets(self._name, source_id, self._info)
        log.info("Stream %r is waiting for a listener, such as `painmon live`.", self._name)
        while not light.have_consumers():
            if stop.wait(_TICK_S):
                return
        log.info("Sending.")
        # The burst lies in the past, so that what follows it is stamped with the present.
        zero_s = pylsl.local_clock() - self._burst_s
        event = next(self._events, None)
        for chunk in self._paced(itertools.chain([first], self._chunks), stop):
            while event and event.onset_s < chunk.time_s[-1] + 1 / self._info.rate_hz:
                markers.push_sample([event.label], zero_s + event.onset_s)
                event = next(self._events, None)
            count = len(chunk.time_s)
            light.push_chunk(chunk.values.reshape(count, -1), (zero_s + chunk.time_s).tolist())
            self.samples_sent += count
        # A listener loses its backlog when the outlet closes, and cannot say when it has none.
        backlog = min(self.samples_sent, light_buffer(light.channel_count))
        leave_s = time.monotonic() + _LINGER_S + backlog / self._fastest_hz
        while light.have_consumers() and time.monotonic() < leave_s and not stop.wait(_TICK_S):
            pass
        time.sleep(_FLUSH_S)

    def _paced(self, chunks: Iterator[Chunk], stop: threading.Event) -> Iterator[Chunk]:
        """Yield the samples as they fall due."""
        began_s = allowed_s = time.monotonic()
        most = math.ceil(self._fastest_hz * _TICK_S)
        for chunk in chunks:
            due_s = began_s + np.maximum(chunk.time_s - self._burst_s, 0) / self._speed
            start = 0
            while start < len(due_s):
                wait_s = max(due_s[start], allowed_s) - time.monotonic()
                if stop.wait(min(max(wait_s, _TICK_S), 60) if wait_s > 0 else 0):
                    return
                now_s = time.monotonic()
                end = min(int(np.searchsorted(due_s, now_s, side="right")), start + most)
                if end > start:
                    yield chunk[start:end]
                    allowed_s = max(allowed_s, now_s - _TICK_S) + (end - start) / self._fastest_hz
                    start = end
