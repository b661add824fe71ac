"""Opening a file as a recording, whether it is a device's file or a session."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from painmon.output.gate import is_session
from painmon.session.reader import Session
from painmon_devices.errors import InputError
from painmon_devices.files import read_recording
from painmon_devices.files.formats.snirf import BLINDED_TAG, is_flagged
from painmon_devices.files.sidecars import sidecar_montage
from painmon_devices.probe import Montage
from painmon_devices.profile import Profile
from painmon_devices.recording import Recording


class Opened(NamedTuple):
    recording: Recording
    monitored: Montage | None
    """The pairs that were monitored, if it is a session or was exported from one."""
    session: Session | None = None


def open_file(path: Path, profile: Profile | None = None, events: Path | None = None) -> Opened:
    """Read a recording or session. An `events` table replaces its own, but for drugs and tilts."""
    if not is_session(path):
        recording = read_recording(path, profile, events)
        return Opened(recording, sidecar_montage(path, recording.info.probe))
    session = Session(path)
    return Opened(session.recording(events), session.case.montage, session)


def is_blinded(path: Path) -> bool:
    """Tell whether a session was ever blinded, or a file was exported from one that was."""
    return Session(path).blinded if is_session(path) else is_flagged(path, BLINDED_TAG)


def refuse_blinded(paths: Iterable[Path], unblind: bool, remedy: str = "--unblind") -> None:
    """Refuse files whose results are about to be given, if any is a blinded case."""
    if not unblind and (blinded := next(filter(is_blinded, paths), None)):
        raise InputError(
            f"{blinded} is a blinded case, and this would reveal its pain probabilities "
            f"or responses. If you may see them, add {remedy}."
        )
