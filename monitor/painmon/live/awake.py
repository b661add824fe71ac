"""Keeping the computer from sleeping in the middle of a case, which nobody is touching."""

import logging
import threading

_LETTING_GO_S = 1.0

_log = logging.getLogger(__name__)


class Awake:
    """Holds off sleep until it is closed, on a thread, since a desktop may be slow to answer."""

    def __init__(self, screen_too: bool) -> None:
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=self._hold, args=[screen_too], name="awake", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_LETTING_GO_S)

    def _hold(self, screen_too: bool) -> None:
        try:
            from wakepy import keep

            # Windows ties the request to the thread that made it.
            with (keep.presenting if screen_too else keep.running)(on_fail="error"):
                self._closing.wait()
        except Exception:  # Whatever went wrong, the case matters more.
            _log.info("This computer cannot be kept awake. Turn off sleep in its power settings.")
