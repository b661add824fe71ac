"""The thread that takes light and markers from LSL and hands them on. It does nothing else."""

import logging
import math
import queue
import threading
import time
from collections.abc import Sequence

from pylsl.util import LostError

from painmon_devices.clock import Finding, SampleClock
from painmon_devices.lsl.choice import choose, difference, listed, resembles
from painmon_devices.lsl.config import configure
from painmon_devices.lsl.discovery import SEARCH_S, Finder, Found
from painmon_devices.lsl.items import Connected, Failed, Item, Notice, NoticeKind, Resume, Samples
from painmon_devices.lsl.link import Link
from painmon_devices.lsl.markers import MarkerQueue
from painmon_devices.profiles import Profile
from painmon_devices.recording import GAP_S, Chunk, Times, Values

log = logging.getLogger(__name__)

SILENT_S = 3.0
"""A sender that gives nothing for this long is lost."""

_ABANDON_S = 30.0
_LOOK_S = 0.25
_PULL_S = 0.1
_FINDINGS = {
    Finding.GAP: (NoticeKind.GAP, "No samples for {:.1f} s."),
    Finding.STEP: (NoticeKind.CLOCK_STEP, "The sender's clock stepped by {:+.4g} s. Ignored."),
    Finding.RATE: (NoticeKind.RATE, "The sender runs at {:.4g} Hz and declares {declared:.4g} Hz."),
}


class Acquisition:
    """Waits for the stream called `name`, or for the only NIRS stream, and follows its device."""

    def __init__(
        self,
        name: str | None = None,
        profile: Profile | None = None,
        peer: str | None = None,
        resume: Resume | None = None,
    ) -> None:
        configure(peer)
        name = name or (profile.stream if profile else None)
        # Unbounded, so that a busy consumer delays samples and never loses them.
        self._items: queue.SimpleQueue[Item] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(name, profile, resume), name="acquisition", daemon=True
        )
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def get(self, timeout_s: float) -> Item | None:
        """The next item as soon as there is one, or None after `timeout_s`."""
        try:
            return self._items.get(timeout=max(timeout_s, 0))
        except queue.Empty:
            return None

    def stop(self) -> None:
        """Disconnect. What was received can still be had from `get`."""
        self._stop.set()
        self._thread.join()

    def _run(self, name: str | None, profile: Profile | None, resume: Resume | None) -> None:
        try:
            finder = Finder(profile)
            found = None
            while found is None:
                if self._stop.wait(0.02):
                    return
                streams = finder.streams()
                found = choose(streams, name, resume) if finder.settled else None
            for note in found.layout.columns.notes if found.layout else ():
                log.info("%s", note)
            follower = _Follower(finder, found, resume.time_s if resume else 0.0, self._items)
            while not self._stop.is_set():
                follower.step()
            follower.hand_on_markers(idle_s=math.inf)
        except Exception as error:
            self._items.put(Failed(error))


class _Follower:
    """Keeps one unbroken sample time for one device, through losses and restarts."""

    def __init__(
        self, finder: Finder, found: Found, start_s: float, items: queue.SimpleQueue[Item]
    ) -> None:
        assert found.info is not None
        self._finder, self._put = finder, items.put
        self._case = Connected(found.identity, found.info)
        self._clock = SampleClock(found.info.rate_hz, start_s)
        self._markers = MarkerQueue(self._clock, shares_clock=bool(found.description.light_id))
        self._link: Link | None = Link(found)
        self._time_s = start_s
        self._heard_s = time.monotonic()
        self._look_s = 0.0
        self._sender_uid: str | None = None
        self._seen_s: dict[str, float] = {}
        self._said: set[str] = set()
        self._left: set[str] = set()
        self._lost = False
        self._put(self._case)

    def step(self) -> None:
        """Look around if that is due, then wait briefly for samples."""
        if time.monotonic() >= self._look_s:
            self._look()
            self._look_s = time.monotonic() + _LOOK_S
        if self._link is None:
            time.sleep(_PULL_S)
        else:
            self._pull(self._link)
        self.hand_on_markers(time.monotonic() - self._heard_s)

    def hand_on_markers(self, idle_s: float) -> None:
        """Pass on the markers that the light has caught up with, or will not."""
        for event in self._markers.take(idle_s):
            self._put(event)

    def _pull(self, link: Link) -> None:
        try:
            values, stamp_s = link.pull_light(_PULL_S)
        except LostError:
            self._finder.forget(link.found)
            self._link = None
            self._lose("has gone")
            return
        if len(stamp_s):
            self._hand_on(values, stamp_s, link.found.description.uid)
        elif time.monotonic() - self._heard_s > SILENT_S:
            self._lose("has fallen silent")
        self._markers.add(link.pull_markers(), time.monotonic() - self._heard_s)

    def _hand_on(self, values: Values, stamp_s: Times, uid: str) -> None:
        now_s = time.monotonic()
        restarted = self._sender_uid not in (None, uid)
        if restarted:  # The new sender's stamps say nothing about the old one's.
            self.hand_on_markers(idle_s=math.inf)
            self._clock.resume(self._time_s + max(now_s - self._heard_s, 1.5 * GAP_S))
        time_s = self._clock.times(stamp_s)
        gap_s, self._time_s = time_s[0] - self._time_s, float(time_s[0])
        if self._lost:
            self._say(NoticeKind.RECONNECTED, f"{self._case.identity.name!r} is sending again.")
        if restarted:
            self._say(NoticeKind.GAP, _FINDINGS[Finding.GAP][1].format(gap_s))
        self._put(Samples(Chunk(time_s, values, stamp_s), now_s))
        for report in self._clock.take_reports():
            kind, wording = _FINDINGS[report.finding]
            message = wording.format(report.amount, declared=self._clock.declared_hz)
            self._put(Notice(kind, report.time_s, message))
        self._time_s, self._heard_s, self._sender_uid = float(time_s[-1]), now_s, uid
        self._lost = False
        self._said.clear()

    def _look(self) -> None:
        streams, now_s = self._finder.streams(), time.monotonic()
        uids = [found.description.uid for found in streams]
        self._seen_s = {uid: self._seen_s.get(uid, now_s) for uid in uids}
        if self._lost:
            # A frozen sender keeps its link, and so its backlog; a cut cable must not for ever.
            vanished = self._link and self._link.found.description.uid not in uids
            if vanished and now_s - self._heard_s > _ABANDON_S:
                self._link = None
            self._rejoin(streams, now_s)
        if self._link:
            for message in self._link.find_markers(streams):
                self._put(Notice(NoticeKind.MARKERS, self._time_s, message))

    def _rejoin(self, streams: Sequence[Found], now_s: float) -> None:
        """Join the device's new sender, if there is exactly one."""
        linked = self._link.found.description.uid if self._link else None
        heirs = []
        for found in streams:
            uid = found.description.uid
            if uid == linked or not resembles(found, self._case.identity):
                continue
            what = difference(found, self._case.info, self._case.identity)
            if what:
                self._refuse(found, f"has a different {what}")
            elif uid != self._sender_uid and self._seen_s[uid] < self._heard_s - SILENT_S:
                self._refuse(found, "was running beside this case's device")
            elif uid not in self._left:
                heirs.append(found)
        if len(heirs) > 1:
            message = f"Several senders could be this case's: {listed(heirs)}. Stop all but one."
            self._say(NoticeKind.AMBIGUOUS, message)
        elif heirs and now_s - self._seen_s[heirs[0].description.uid] >= SEARCH_S:
            if linked:  # An outlet that a restarted script left behind stays silent for good.
                self._left.add(linked)
            self._link = Link(heirs[0])

    def _refuse(self, found: Found, reason: str) -> None:
        self._say(NoticeKind.DIFFERENT_DEVICE, f"Not joining {found.description}: it {reason}.")

    def _lose(self, how: str) -> None:
        self._lost = True
        self._say(NoticeKind.LOST, f"{self._case.identity.name!r} {how}. Waiting for it.")

    def _say(self, kind: NoticeKind, message: str) -> None:
        """Give a notice, once for each interruption."""
        if message not in self._said:
            self._said.add(message)
            self._put(Notice(kind, self._time_s, message))
