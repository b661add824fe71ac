"""MNE's own FIF files."""

import os
import struct
from pathlib import Path

from painmon_devices.files.contents import Contents
from painmon_devices.files.mne_raw import read_with_mne
from painmon_devices.profiles import Profile

NAME = "FIF"

_LAST_TAG = struct.pack(">4i", 108, 0, 0, -1)


def claims(path: Path) -> bool:
    return path.suffix.lower() == ".fif"


def read(path: Path, profile: Profile | None) -> Contents:
    # MNE would read the part of a truncated file that is there, with only a warning.
    with path.open("rb") as file:
        file.seek(-len(_LAST_TAG), os.SEEK_END)
        if file.read() != _LAST_TAG:
            raise EOFError("it lacks the closing tag")
    return read_with_mne("read_raw_fif", path)
