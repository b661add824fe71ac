"""NIRx folders from NIRStar or Aurora, named by the folder, its `.hdr` or its `.wl1`."""

from pathlib import Path

from painmon_devices import limits
from painmon_devices.errors import InputError
from painmon_devices.files.contents import Contents
from painmon_devices.files.mne_raw import read_with_mne
from painmon_devices.profile import Profile

NAME = "NIRx folder"


def claims(path: Path) -> bool:
    if path.is_dir():
        return any(path.glob("*.wl1"))
    return path.suffix in (".hdr", ".wl1", ".wl2") and path.with_suffix(".wl1").is_file()


def read(path: Path, profile: Profile | None) -> Contents:
    folder = path if path.is_dir() else path.parent
    first, *others = folder.glob("*.wl1")
    if others:
        raise InputError("its folder holds several recordings. Give each a folder of its own.")
    # MNE counts the lines of one file only, so it cannot tell if that one was cut short.
    if _count_samples(first) != _count_samples(first.with_suffix(".wl2")):
        raise InputError("its .wl1 and .wl2 differ in length, so one is cut short. Copy it again.")
    return read_with_mne("read_raw_nirx", folder, saturated="nan")


def _count_samples(path: Path) -> int:
    with limits.blaming(path.name):
        limits.check_file(path)
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
