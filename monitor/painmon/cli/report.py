"""`painmon report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from painmon.cli.options import Unblind


def command(
    session: Annotated[Path, Argument(metavar="SESSION", help="A recorded case.")],
    out: Annotated[Path, Option("--out", metavar="FILE", help="The HTML page to write.")],
    identify: Annotated[
        bool, Option("--identify", help="Include the true date and the stream's name and host.")
    ] = False,
    unblind: Unblind = False,
) -> None:
    """Write a case's report: one self-contained, printable HTML page."""
    from painmon.review.report import write_case_report
    from painmon.session.reader import Session

    write_case_report(Session(session), out, identify, unblind)
    print(out)
