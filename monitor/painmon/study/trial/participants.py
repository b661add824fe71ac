"""A trial's participants table is read as a cohort's is."""

from painmon_devices.files.participants import Participants, read_participants

__all__ = ["Participants", "read_participants"]
