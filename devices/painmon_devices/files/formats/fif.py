"""MNE's own FIF files."""

import struct
from pathlib import Path

from painmon_devices.files.contents import Contents
from painmon_devices.files.mne_raw import read_with_mne
from painmon_devices.profile import Profile

NAME = "FIF"

_TAG = struct.Struct(">4i")
_FOLLOWS, _LAST = 0, -1


def claims(path: Path) -> bool:
    return path.suffix.lower() == ".fif"


def read(path: Path, profile: Profile | None) -> Contents:
    _check_tags(path)
    return read_with_mne("read_raw_fif", path)


def _check_tags(path: Path) -> None:
    """MNE reads what there is of a truncated file, and follows a damaged link for ever."""
    with path.open("rb") as file:
        while len(tag := file.read(_TAG.size)) == _TAG.size:
            _, _, size, link = _TAG.unpack(tag)
            if link == _LAST:
                return
            if size < 0 or (link != _FOLLOWS and link < file.tell()):
                break
            file.seek(link or file.tell() + size)
    raise EOFError("it lacks the closing tag")
