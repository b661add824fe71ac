"""`painmon replay`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from painmon.cli.options import Channels, Device, Events, File, Unblind


def command(
    file: File,
    model: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The model to show beside a session's own readings, or to score a recording.",
        ),
    ] = None,
    device: Device = None,
    channels: Channels = None,
    events: Events = None,
    unblind: Unblind = False,
) -> None:
    """Review a session or recording in the window."""
    from painmon.display.app import open_replay

    open_replay(file, model=model, device=device, channels=channels, events=events, unblind=unblind)
