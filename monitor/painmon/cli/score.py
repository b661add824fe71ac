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
    from painmon.engine import table
    from painmon.output.gate import check_output, writing_file
    from painmon.review.rescoring import score_file
    from painmon.session.blinding import refuse_blinded

    check_output(out, file, model, events)
    refuse_blinded([] if unblind else [file])
    readings, summary = score_file(file, model, device, channels, events)
    with writing_file(out) as scratch:
        scratch.write_text("\n".join([table.HEADER, *map(table.row, readings), ""]), "ascii")
    print(f"{out}: {summary}")
