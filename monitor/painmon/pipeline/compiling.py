"""How kernels are compiled, and telling the user when numba's cache is cold."""

import logging
from functools import cache

from numba import njit
from numba.core import event

_log = logging.getLogger(__name__)

kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
"""Sums may be reordered, so that loops vectorise. NaN and infinity keep their meaning."""
inlined = njit(inline="always")
"""For a part of a kernel, which takes that kernel's settings and is cached with it."""


class _Announcer(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            _log.info("Compiling for this computer. This happens once, and takes under a minute.")
        self.said = True

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def announce_compiling() -> None:
    """From now on, log one line if any kernel has to be compiled."""
    event.register("numba:compile", _Announcer())
