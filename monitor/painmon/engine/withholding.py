"""The events after which the number is withheld, and for how long."""

from collections.abc import Iterator

from painmon.engine.controls import Withhold
from painmon_devices.labels import WITHHOLD_COLUMN, confound
from painmon_devices.recording import Recording

WITHHOLD_S = {"vasopressor": 600.0, "dye": 1800.0, "table tilt": 180.0}
"""Dye distorts the light for up to 28 min. The other two times are assumptions."""


def usual_withhold_s(label: str) -> float:
    """How long an event with this label withholds the number, unless the user says otherwise."""
    return WITHHOLD_S.get(confound(label), 0.0)


def withholds(recording: Recording) -> Iterator[tuple[float, Withhold]]:
    """The onset of each event in a recording that withholds the number, and its control."""
    for key, event in enumerate(recording.events):
        own_s = event.columns.get(WITHHOLD_COLUMN)
        if withhold_s := usual_withhold_s(event.label) if own_s is None else float(own_s):
            yield event.onset_s, Withhold(key, event.label, event.onset_s + withhold_s)
