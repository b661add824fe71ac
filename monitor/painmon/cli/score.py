"""`painmon score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from painmon.cli import options


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A recording or a session.")],
    out: Annotated[Path, Option(metavar="CSV", help="Where the readings go.")],
    model: options.ModelFile = None,
    device: options.Device = None,
    channels: options.Channels = None,
    events: options.Events = None,
    unblind: options.Unblind = False,
) -> None:
    """Write the readings for a whole recording or session."""
    from painmon.engine.reading import csv_text
    from painmon.output.gate import check_output, writing_file
    from painmon.review.rescoring import Request
    from painmon.session.recordings import refuse_blinded

    check_output(out, file, model, events)
    refuse_blinded([file], unblind)
    scored = Request(file, model, device, channels, events).score()
    with writing_file(out) as scratch:
        scratch.write_text(csv_text(scored.readings, header=True), "ascii")
    print(f"{out}: {scored.summary()}")
