"""The time that a recording's events withhold, for analyses that do not step the scorer."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from painmon.engine.marks import Mark, Marks
from painmon.engine.scalp import Scalp
from painmon.pipeline.frontend.chain import FrontEnd
from painmon_devices.probe import Montage
from painmon_devices.recording import Chunk, Recording
from painmon_models.model import RecipeSettings


def withheld(recording: Recording, montage: Montage) -> list[Mark]:
    """The marks that withhold, each with the time for which the monitor does."""
    marks = [mark for mark in Marks(recording.events).in_order if mark.withhold_s]
    if not any(mark.settles for mark in marks):
        return marks
    settled_s = list(_settled_s(recording, montage))
    return [_until_settled(mark, settled_s) for mark in marks]


def _until_settled(mark: Mark, settled_s: list[int]) -> Mark:
    later = bisect_right(settled_s, mark.earliest_s)
    if later == len(settled_s) or settled_s[later] > mark.until_s:
        return mark
    last_s = max(settled_s[later] - 1, mark.earliest_s)
    return replace(mark, withhold_s=last_s - mark.onset_s, usual_time=False)


def _settled_s(recording: Recording, montage: Montage) -> Iterator[int]:
    front = FrontEnd(montage, recording.info.quantity, RecipeSettings(name=""))
    scalp, time_s = Scalp(montage), 0
    for seconds in front.step(Chunk(recording.time_s, recording.values)):
        for index in range(len(seconds.quality)):
            time_s += 1
            if scalp.has_settled(seconds, index):
                yield time_s
