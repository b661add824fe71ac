"""A case's readings as arrays, which snapshots share without copying."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from painmon.engine.reading import Reading, Status

TREND_S = 48 * 3600
STATUSES = tuple(Status)
"""What the codes in `Trend.status` stand for."""

_CODES = {status: code for code, status in enumerate(STATUSES)}
_NUMBERS = ("probability", "low", "high", "quality", "pulse_bpm", "limit")
_numbers = attrgetter(*_NUMBERS)
_ROW = np.dtype(
    [(name, "f4") for name in _NUMBERS] + [("status", "u1"), ("alert", "?"), ("armed", "?")],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Trend:
    """One reading a second from `first_s`, in read-only arrays. NaN stands for no value."""

    first_s: int
    probability: NDArray[np.float32]
    low: NDArray[np.float32]
    high: NDArray[np.float32]
    quality: NDArray[np.float32]
    pulse_bpm: NDArray[np.float32]
    limit: NDArray[np.float32]
    status: NDArray[np.uint8]
    alert: NDArray[np.bool_]
    armed: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.status)

    @property
    def last_s(self) -> int:
        return self.first_s + len(self) - 1


class TrendBuffer:
    """Keeps at least the last `keep_s` readings. A row, once written, is never written again."""

    def __init__(self, keep_s: int = TREND_S) -> None:
        self._keep_s = keep_s
        self._rows = np.empty(0, _ROW)
        self._count = 0
        self._first_s = 1

    def extend(self, readings: Sequence[Reading]) -> None:
        if not readings:
            return
        if self._count + len(readings) > len(self._rows):
            kept = self._rows[max(0, self._count - self._keep_s) : self._count]
            # Pages that are never written cost no memory.
            self._rows = np.empty(len(kept) + len(readings) + self._keep_s // 4, _ROW)
            self._rows[: len(kept)] = kept
            self._count = len(kept)
        self._rows[self._count : self._count + len(readings)] = [
            (*_numbers(r), _CODES[r.status], r.alert, r.armed) for r in readings
        ]
        self._count += len(readings)
        self._first_s = int(readings[-1].time_s) - self._count + 1

    def trend(self) -> Trend:
        rows = self._rows[: self._count]
        rows.flags.writeable = False
        return Trend(self._first_s, **{name: rows[name] for name in _ROW.names or ()})
