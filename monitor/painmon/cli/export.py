"""`painmon export`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from painmon.cli.options import Unblind


def command(
    session: Annotated[Path, Argument(metavar="SESSION", help="A recorded case.")],
    out: Annotated[
        Path,
        Option("--out", metavar="PATH", help="A .snirf or .csv file, or a BIDS folder to add to."),
    ],
    subject: Annotated[
        str | None,
        Option("--subject", metavar="LABEL", help="A subject label. BIDS default: a number."),
    ] = None,
    notes: Annotated[
        bool, Option("--notes", help="Include free-text notes, which may name someone.")
    ] = False,
    identify: Annotated[
        bool, Option("--identify", help="Include the case code and the true date and time.")
    ] = False,
    unblind: Unblind = False,
) -> None:
    """Export a case as SNIRF, BIDS or CSV, without identifiers or true dates."""
    from painmon.review.export import Choices, export
    from painmon.session.reader import Session

    case = Session(session)
    print(export(case, out, Choices(identify, notes, subject, unblind)))
    if not notes and any(mark.note for mark in case.marks()):
        logging.getLogger(__name__).info("Free-text notes were left out. --notes includes them.")
