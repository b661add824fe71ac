"""One unbroken sample time for one device, through its losses and restarts."""

import math
import time
from collections.abc import Callable, Sequence

from pylsl.util import LostError

from painmon_devices.clock import LONGEST_GAP_S, ClockReport, Finding, OutlierFilter, SampleClock
from painmon_devices.lsl.choice import difference, listed, resembles
from painmon_devices.lsl.discovery import SEARCH_S, Finder, Found, is_ready, light_buffer
from painmon_devices.lsl.items import Connected, Item, NoticeKind, Samples, StreamNotice
from painmon_devices.lsl.marker_queue import MarkerQueue
from painmon_devices.lsl.marker_streams import MarkerStreams
from painmon_devices.recording import GAP_S, Chunk, Times, Values

SILENT_S = 3.0
"""A sender that gives nothing for this long is lost."""

_ABANDON_S = 30.0  # of silence, before the link to a sender that has vanished is dropped
_LOOK_S = 0.25
_PULL_S = 0.1
_PULL_VALUES = 2**16
_MARKERS_FIRST_S = 2.0  # the longest that light waits for its marker streams to open
_FINDINGS = {
    Finding.GAP: (NoticeKind.GAP, "No samples for {:.1f} s."),
    Finding.STEP: (NoticeKind.CLOCK_STEP, "The sender's clock stepped by {:+.4g} s. Ignored."),
    Finding.RATE: (NoticeKind.RATE, "The sender runs at {:.4g} Hz and declares {declared:.4g} Hz."),
    Finding.RUSH: (NoticeKind.RATE, "Stamps come at {:.0f} Hz, too fast for a device. Ignored."),
}


class _Link:
    """The inlet to one sender. One thread owns it: destroying an inlet during a pull hangs."""

    def __init__(self, found: Found) -> None:
        assert found.layout is not None
        assert found.info is not None
        self._outliers = OutlierFilter(found.info.rate_hz)
        self.description, self._columns = found.description, found.layout.columns
        self.inlet = found.inlet(light_buffer(found.description.columns))
        self._began_s = time.monotonic()
        self._is_open = False

    def pull(self, markers: MarkerStreams) -> tuple[Values, Times] | None:
        """Values and stamps as soon as there are any, or None after a short wait."""
        if not self._is_open:
            # A player starts when its light has a listener, so its markers need theirs first.
            may_start = markers.open() or time.monotonic() - self._began_s > _MARKERS_FIRST_S
            self._is_open = is_ready(self.inlet, self.description.uid) and may_start
            time.sleep(0.005)
            return None
        most = _PULL_VALUES // self.description.columns
        rows, stamp_s = self.inlet.pull_chunk(_PULL_S, most, min_samples=1, as_numpy=True)
        if not len(stamp_s):
            return None
        values = self._columns.convert(rows)
        values, stamp_s = self._outliers.sift(values, stamp_s, time.monotonic())
        return (values, stamp_s) if len(stamp_s) else None


class Follower:
    """Turns a device's streams into items, one `step` at a time."""

    def __init__(
        self, finder: Finder, found: Found, start_s: float, put: Callable[[Item], None]
    ) -> None:
        assert found.info is not None
        self._finder, self._put = finder, put
        self._case = Connected(found.identity, found.info)
        self._clock = SampleClock(found.info.rate_hz, start_s)
        self._link: _Link | None = _Link(found)
        self._markers = MarkerStreams()
        self._waiting = MarkerQueue(self._clock, shares_clock=bool(found.description.light_id))
        # The latest sample: its time, when it arrived and who sent it.
        self._time_s, self._heard_s, self._sender_uid = start_s, time.monotonic(), ""
        self._zero_s = self._heard_s - start_s  # when sample time began, had it kept to real time
        self._look_s = 0.0
        self._seen_s: dict[str, float] = {}
        self._left: set[str] = set()
        self._said: set[str] = set()
        self._lost = False
        put(self._case)

    def step(self) -> None:
        """Look around if that is due, then wait briefly for samples."""
        if time.monotonic() >= self._look_s:
            self._look()
            self._look_s = time.monotonic() + _LOOK_S
        if self._link:
            self._pull(self._link)
        else:
            time.sleep(_PULL_S)
        idle_s = time.monotonic() - self._heard_s
        self._pull_markers(idle_s)
        self.flush_markers(idle_s)

    def flush_markers(self, idle_s: float = math.inf) -> None:
        """Pass on the markers that are due after this long without light; by default, all."""
        for event in self._waiting.take(idle_s):
            self._put(event)

    def _pull_markers(self, idle_s: float) -> None:
        markers = self._markers.pull(self._link.inlet if self._link else None)
        self._waiting.add(markers, idle_s, max(self._time_s - (self._heard_s - self._zero_s), 0))

    def _pull(self, link: _Link) -> None:
        try:
            pulled = link.pull(self._markers)
        except LostError:
            self._finder.forget(link.description.uid)
            self._link = None
            self._left.clear()
            self._lose("has gone")
            return
        if pulled:
            self._hand_on(*pulled, link.description.uid)
        elif not self._lost and time.monotonic() - self._heard_s > SILENT_S:
            self._lose("has fallen silent")

    def _hand_on(self, values: Values, stamp_s: Times, uid: str) -> None:
        now_s = time.monotonic()
        # A new sender's stamps say nothing about the old one's, and the clock ignores a long jump.
        has_slept = now_s - self._heard_s > LONGEST_GAP_S
        restarted = bool(self._sender_uid) and (uid != self._sender_uid or has_slept)
        if restarted:
            self.flush_markers()
            self._clock.resume(self._time_s + max(now_s - self._heard_s, 1.5 * GAP_S))
        elif self._time_s and not self._sender_uid:  # A resumed case's gap lasts until now.
            self._clock.resume(self._time_s + now_s - self._heard_s)
        time_s = self._clock.times(stamp_s)
        gap_s, self._time_s = time_s[0] - self._time_s, float(time_s[0])
        if self._lost:
            self._say(NoticeKind.RECONNECTED, f"{self._case.identity.name!r} is sending again.")
        outage = [ClockReport(Finding.GAP, self._time_s, gap_s)] if restarted else []
        self._time_s, self._heard_s, self._sender_uid = float(time_s[-1]), now_s, uid
        self._put_with_markers(Chunk(time_s, values, stamp_s))
        for report in outage + self._clock.take_reports():
            kind, wording = _FINDINGS[report.finding]
            message = wording.format(report.amount, declared=self._clock.declared_hz)
            self._put(StreamNotice(kind, report.time_s, message))
        self._lost = False
        self._said.clear()

    def _put_with_markers(self, chunk: Chunk) -> None:
        """Put each marker before the samples that follow it, since it may withhold the number."""
        self._pull_markers(0.0)
        start = 0
        for event in self._waiting.take(0.0):
            stop = int(chunk.time_s.searchsorted(event.onset_s))
            if stop > start:
                self._put(Samples(chunk[start:stop], self._heard_s))
                start = stop
            self._put(event)
        if start < len(chunk.time_s):
            self._put(Samples(chunk[start:], self._heard_s))

    def _look(self) -> None:
        streams, now_s = self._finder.streams(), time.monotonic()
        uids = [found.description.uid for found in streams]
        self._seen_s = {uid: self._seen_s.get(uid, now_s) for uid in uids}
        if self._lost:
            # A frozen sender keeps its link, and so its backlog; a cut cable must not for ever.
            vanished = self._link and self._link.description.uid not in uids
            if vanished and now_s - self._heard_s > _ABANDON_S:
                self._link = None
            self._rejoin(streams, now_s)
        if self._link:
            others = [found for found in streams if found.description.uid not in self._left]
            for message in self._markers.update(others, self._link.description):
                self._put(StreamNotice(NoticeKind.MARKERS, self._time_s, message))

    def _rejoin(self, streams: Sequence[Found], now_s: float) -> None:
        """Join the device's new sender, if there is exactly one."""
        linked = self._link.description.uid if self._link else None
        identity, successors = self._case.identity, []
        for found in streams:
            uid = found.description.uid
            newcomer = found.description.is_light and self._seen_s[uid] > self._heard_s
            if uid in (linked, *self._left) or not (newcomer or resembles(found, identity)):
                continue
            if what := difference(found, self._case.info, identity):
                self._refuse(found, f"has a different {what}")
            elif uid != self._sender_uid and self._seen_s[uid] < self._heard_s - SILENT_S:
                self._refuse(found, "was running beside this case's device")
            else:
                successors.append(found)
        if len(successors) > 1:
            names = listed(successors)
            message = f"Several senders could be this case's: {names}. Stop all but one."
            self._say(NoticeKind.AMBIGUOUS, message)
        elif successors and now_s - self._seen_s[successors[0].description.uid] >= SEARCH_S:
            if linked:  # An outlet that a restarted script left behind stays silent for good.
                self._left.add(linked)
            self._link = _Link(successors[0])

    def _refuse(self, found: Found, reason: str) -> None:
        self._say(NoticeKind.DIFFERENT_DEVICE, f"Not joining {found.description}: it {reason}.")

    def _lose(self, how: str) -> None:
        self._lost = True
        self._say(NoticeKind.LOST, f"{self._case.identity.name!r} {how}. Waiting for it.")

    def _say(self, kind: NoticeKind, message: str) -> None:
        """Give a notice, once for each interruption."""
        if message not in self._said:
            self._said.add(message)
            self._put(StreamNotice(kind, self._time_s, message))
