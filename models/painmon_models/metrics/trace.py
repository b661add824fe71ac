"""One run's readings, and which of its seconds count as what when detection is scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from painmon_models.arrays import Flags, Floats

RECOVERY_S = 25
"""Time is not quiet until this long after the window that starts at a noxious onset."""
GRACE_S = 5
"""An event is found from this long after its onset until this long after its window."""
ALERT_GAP_S = 20
"""A reading that stays high costs one false alert in this time."""
CLEARANCE_S = 10
"""In a block design, a window that starts this far from every noxious onset is a negative."""


@dataclass(frozen=True)
class Trace:
    """A run's readings, one a second, with NaN where there is none, and its stimulus onsets.

    Seconds and onsets before `start_s` are not scored, nor are onsets within a window of the end.
    """

    time_s: Floats
    probability: Floats
    noxious_s: Floats
    other_s: Floats
    start_s: float = 0.0
    window_s: int = 20
    """The reading this long after an onset is the one whose window starts at it."""
    noxious_duration_s: Floats | float = 0.0
    """How long each noxious stimulus lasted, or all did. 0 is brief, or not known."""

    def __post_init__(self) -> None:
        if len(self.time_s) != len(self.probability) or not np.allclose(np.diff(self.time_s), 1):
            raise ValueError("A trace needs a probability, or NaN, for every second.")

    @cached_property
    def value(self) -> Floats:
        """The probabilities, with no reading counted as 0."""
        return np.where(np.isnan(self.probability), 0.0, self.probability)

    @cached_property
    def scored(self) -> Flags:
        """The seconds from `start_s` on."""
        return np.asarray(self.time_s) >= self.start_s

    @cached_property
    def is_block(self) -> bool:
        """Whether over a third of the run lies between stimuli too close to leave quiet time."""
        gaps_s = np.diff(np.union1d(self.noxious_s, self.other_s))
        return bool(gaps_s[gaps_s <= self.window_s + RECOVERY_S].sum() > len(self.time_s) / 3)

    @cached_property
    def negative(self) -> Flags:
        """The quiet seconds or, in a block design, the windows that stand in for them."""
        if not self.is_block:
            return self.scored & ~self._after_noxious(
                0, self.window_s + RECOVERY_S, ends_included=True
            )
        near = self._after_noxious(
            self.window_s - CLEARANCE_S, self.window_s + CLEARANCE_S, ends_included=False
        )
        near[self.reading_of(self.other_s)] = False
        near[self.reading_of(self.noxious_s)] = True
        return self.scored & ~near

    def reading_of(self, onsets_s: Floats) -> NDArray[np.intp]:
        """The index of the reading nearest to a window after each onset that is scored."""
        return np.searchsorted(self.time_s, self._scorable(onsets_s) + self.window_s - 0.5)

    def responses(self) -> tuple[Floats, Floats]:
        """The delays and the readings, each (event, second), at which an event can be found."""
        onsets_s = self._scorable(self.noxious_s)[:, None]
        index = np.searchsorted(self.time_s, onsets_s + GRACE_S)
        index = np.minimum(index + np.arange(self.window_s + 1), len(self.time_s) - 1)
        delay_s = np.asarray(self.time_s)[index] - onsets_s
        return delay_s, np.where(delay_s <= self.window_s + GRACE_S, self.value[index], 0.0)

    def alert_levels(self) -> Floats:
        """Levels such that the false alerts at any threshold are the number of levels above it.

        Alerting at the first chance packs in as many alerts as can be 20 s apart, so the count
        never rises with the threshold. Level j is the most that the lowest of j such seconds can
        read, and follows from level j - 1 by dynamic programming over time.
        """
        quiet = np.where(self.negative, self.value, 0.0)
        best = np.maximum.accumulate(quiet)
        levels = []
        while len(best) and best[-1] > 0:
            levels.append(best[-1])
            quiet = quiet[ALERT_GAP_S:]
            best = np.maximum.accumulate(np.minimum(quiet, best[: len(quiet)]))
        return np.array(levels)

    def _scorable(self, onsets_s: Floats) -> Floats:
        onsets_s = np.asarray(onsets_s, float)
        if not len(self.time_s):
            return onsets_s[:0]
        earliest_s = max(self.start_s, float(self.time_s[0]) - self.window_s)
        latest_s = float(self.time_s[-1]) - self.window_s + 0.5
        return onsets_s[(onsets_s >= earliest_s) & (onsets_s <= latest_s)]

    def _after_noxious(self, from_s: float, to_s: float, *, ends_included: bool) -> Flags:
        onsets_s = np.sort(self.noxious_s)
        begun = np.searchsorted(
            onsets_s + from_s, self.time_s, "right" if ends_included else "left"
        )
        over = np.searchsorted(onsets_s + to_s, self.time_s, "left" if ends_included else "right")
        return np.asarray(begun > over)
