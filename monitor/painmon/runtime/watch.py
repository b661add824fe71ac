"""The alerts that follow from readings: pain, and whatever is wrong with the light."""

import math

from painmon.engine.reading import Reading, Status
from painmon.runtime.alerts import AlertBoard, AlertKind

HOLD_S = 5.0
"""An alert about the light outlasts its cause by this long, so that it does not chatter."""


class ReadingWatch:
    """Sets a board's alerts from each reading in turn."""

    def __init__(self, board: AlertBoard) -> None:
        self._board = board
        self._held_s: dict[AlertKind, float] = {}

    def see(self, reading: Reading, advice: str = "") -> None:
        """Take the next reading. `advice` names the optodes to reseat, if there are any."""
        status, time_s = reading.status, reading.time_s
        self._board.set(AlertKind.PAIN, reading.alert, time_s)
        is_whole = status in (Status.NO_DATA, Status.PROBE_OFF, Status.SATURATED, Status.MOTION)
        conditions = (
            (AlertKind.PROBE_OFF, status is Status.PROBE_OFF, advice or "Reseat the probe"),
            (AlertKind.SATURATION, status is Status.SATURATED, "Shade the probe or lower the gain"),
            (AlertKind.POOR_CONTACT, bool(advice) and not is_whole, advice),
            (AlertKind.MOTION, status is Status.MOTION, "Keep the head and the cables still"),
        )
        for kind, holds, detail in conditions:
            if holds:
                self._held_s[kind] = time_s
            if holds or time_s - self._held_s.get(kind, -math.inf) >= HOLD_S:
                self._board.set(kind, holds, time_s, detail)
