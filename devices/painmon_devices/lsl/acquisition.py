"""The thread that takes light and markers from LSL and hands them on. It does nothing else."""

import logging
import queue
import threading
import time
from collections.abc import Sequence

from painmon_devices.lsl.choice import choose, passed_over
from painmon_devices.lsl.config import configure
from painmon_devices.lsl.discovery import Finder
from painmon_devices.lsl.follower import Follower
from painmon_devices.lsl.items import Failed, Identity, Item, Resume
from painmon_devices.profile import Profile

log = logging.getLogger(__name__)


class Acquisition:
    """Waits for the stream called `name`, or for the only NIRS stream, and follows its device."""

    def __init__(
        self,
        name: str | None = None,
        profile: Profile | None = None,
        hosts: Sequence[str] = (),
        resume: Resume | None = None,
        sender: Identity | None = None,
    ) -> None:
        """With a `sender`, no other is taken for the first, even under the same name."""
        self._sender = sender
        configure()
        name = name or (profile.stream if profile else None)
        # Unbounded, so that a busy consumer delays samples and never loses them.
        self._items: queue.SimpleQueue[Item] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(name, profile, hosts, resume), name="acquisition", daemon=True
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

    def _run(
        self, name: str | None, profile: Profile | None, hosts: Sequence[str], resume: Resume | None
    ) -> None:
        try:
            began_s, finder = time.monotonic(), Finder(profile, hosts)
            found, said = None, {""}
            while found is None:
                if self._stop.wait(0.02):
                    return
                streams = [one for one in finder.streams() if self._sender in (None, one.identity)]
                if finder.settled and not (found := choose(streams, name, resume)):
                    hints = {passed_over(streams, name), *(peer.problem for peer in finder.peers)}
                    for hint in hints - said:
                        said.add(hint)
                        log.warning("%s", hint)
            for note in found.layout.columns.notes if found.layout else ():
                log.info("%s", note)
            start_s = resume.time_s + time.monotonic() - began_s if resume else 0.0
            follower = Follower(finder, found, start_s, self._items.put)
            while not self._stop.is_set():
                follower.step()
            follower.flush_markers()
        except Exception as error:
            self._items.put(Failed(error))
