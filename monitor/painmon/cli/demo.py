"""`painmon demo`."""

import logging
from typing import TYPE_CHECKING

from painmon.cli import options
from painmon.cli.live import monitor

if TYPE_CHECKING:
    from painmon.live.case import Listener
    from painmon.live.runner import LiveCase


def command(headless: options.Headless = False, duration: options.Duration = None) -> None:
    """Monitor a simulated patient, over real LSL, through a short scripted operation."""

    def begin(attended: bool, listen: "Listener") -> "LiveCase":
        from painmon.live.demo import Demo

        return Demo(attended, listen)

    # The sender's advice is for someone who runs `painmon stream`.
    logging.getLogger("painmon_devices.lsl.player").setLevel(logging.WARNING)
    monitor(begin, headless, duration)
