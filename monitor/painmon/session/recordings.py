"""Opening a file as a recording, whether it is a device's file or a session."""

from dataclasses import replace
from pathlib import Path

from painmon.output.gate import is_session
from painmon_devices.files import read_recording
from painmon_devices.files.events import events_within, read_events
from painmon_devices.files.sidecars import sidecar_montage
from painmon_devices.probe import Montage
from painmon_devices.profiles import Profile
from painmon_devices.recording import Recording


def open_recording(
    path: Path, profile: Profile | None = None, events: Path | None = None
) -> Recording:
    """Read a recording or session. An `events` table replaces its events, but for drugs."""
    return open_with_montage(path, profile, events)[0]


def open_with_montage(
    path: Path, profile: Profile | None = None, events: Path | None = None
) -> tuple[Recording, Montage | None]:
    """The same, with the pairs that were monitored if it is a session or was exported from one."""
    if not is_session(path):
        recording = read_recording(path, profile, events)
        return recording, sidecar_montage(path, recording.info.probe)
    from painmon.review.summary import corrected_events
    from painmon.session.reader import Session

    session = Session(path)
    recording = replace(session.recording(), events=corrected_events(session))
    if events:
        recording = events_within(recording, read_events(events), events, recording.events)
    return recording, session.case.montage
