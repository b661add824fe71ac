"""Keeping the computer from sleeping in the middle of a case, which nobody is touching."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LETTING_GO_S = 1.0

_log = logging.getLogger(__name__)


@contextmanager
def kept_awake(screen_too: bool) -> Iterator[None]:
    """Hold off sleep, on a thread, since a desktop may be slow to answer."""
    closing = threading.Event()

    def hold() -> None:
        try:
            from wakepy import keep

            # Windows ties the request to the thread that made it.
            with (keep.presenting if screen_too else keep.running)(on_fail="error"):
                closing.wait()
        except Exception:  # Whatever went wrong, the case matters more.
            _log.info("This computer cannot be kept awake. Turn off sleep in its power settings.")

    thread = threading.Thread(target=hold, name="awake", daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join(_LETTING_GO_S)
