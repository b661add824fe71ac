"""`painmon live`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from painmon.cli import options

if TYPE_CHECKING:
    from painmon.live.case import Listener
    from painmon.live.runner import LiveCase


def command(
    stream: Annotated[
        str | None,
        Option(metavar="NAME", help="The stream's name. Default: wait for the only NIRS stream."),
    ] = None,
    peer: options.Peer = None,
    case: options.Case = None,
    protocol: options.ProtocolFile = None,
    session: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Record here, or resume this case (if it has ended, with its --case). "
            "Default: your data folder.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="CSV", help="Also write the readings here, as they come.")
    ] = None,
    publish: Annotated[
        bool, Option("--publish", help="Send the readings out over LSL, for anyone to read.")
    ] = False,
    blinded: Annotated[
        bool, Option("--blinded", help="Record the probability, but never show or send it.")
    ] = False,
    headless: options.Headless = False,
    duration: options.Duration = None,
    model: options.ModelFile = None,
    device: options.Device = None,
    channels: options.Channels = None,
    pain: options.Pain = None,
    no_learn: options.NoLearn = False,
) -> None:
    """Monitor a device, and record the case."""

    def begin(attended: bool, listen: "Listener") -> "LiveCase":
        from painmon.live.case_settings import CaseSettings
        from painmon.live.runner import LiveCase
        from painmon_devices.lsl.hosts import address_of

        for host in peer or ():
            address_of(host)  # A name that was just typed is more likely wrong than switched off.
        settings = CaseSettings(
            case_code=case,
            stream=stream,
            peers=peer or (),
            protocol=protocol,
            model=model,
            device=device,
            channels=channels,
            session=session,
            out=out,
            publish=publish,
            blinded=blinded,
            pain=pain or (),
            learn=not no_learn,
            attended=attended,
        )
        return LiveCase(settings, listen)

    monitor(begin, headless, duration)


def monitor(
    begin: Callable[[bool, "Listener"], "LiveCase"], headless: bool, duration_s: float | None
) -> None:
    """Run `begin(attended, listen)` in the window or, if there can be none, in the terminal."""
    from painmon.display.app import has_screen, open_case

    if not headless and has_screen():
        open_case(lambda: begin(True, lambda _: None), duration_s)
        return
    if not headless:
        logging.getLogger(__name__).info("There is no display, so the readings are printed here.")
    from painmon.cli.terminal import run_in_terminal

    raise Exit(run_in_terminal(lambda listen: begin(False, listen), duration_s))
