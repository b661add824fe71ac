"""What a live case is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from painmon_devices.lsl.items import Identity


@dataclass(frozen=True)
class CaseSettings:
    """The options of `painmon live`."""

    case_code: str | None = None
    stream: str | None = None
    peers: Sequence[str] = ()
    """Other computers to look for the stream on."""
    sender: Identity | None = None
    """Which stream of that name, if it was picked from a list."""
    protocol: Path | None = None
    model: Path | None = None
    device: str | None = None
    channels: str | None = None
    session: Path | None = None
    """Where to record. If the file exists, its case is resumed: once ended, only by its code."""
    out: Path | None = None
    publish: bool = False
    blinded: bool = False
    pain: Sequence[str] = ()
    """The labels of noxious events."""
    learn: bool = True
    """Whether marked noxious events teach the monitor this patient's response."""
    attended: bool = True
    """Whether someone can acknowledge alerts. If not, a pain alert ends with its response."""
