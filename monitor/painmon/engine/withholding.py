"""The events after which the number is withheld, and for how long."""

from painmon_devices.labels import same_label

WITHHOLD_S = {"vasopressor": 600.0, "dye": 1800.0, "table tilt": 180.0}
"""Dye distorts the light for up to 28 min. The other two times are assumptions."""


def usual_withhold_s(label: str) -> float:
    """How long an event with this label withholds the number, unless the user says otherwise."""
    return next((time_s for kind, time_s in WITHHOLD_S.items() if same_label(kind, label)), 0.0)
