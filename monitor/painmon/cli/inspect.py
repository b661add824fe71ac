"""`painmon inspect`: what a recording, session or model holds."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from painmon.cli import options


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A recording, a session or a model.")],
    device: options.Device = None,
    events: options.Events = None,
    as_json: options.Json = False,
) -> None:
    """Show what a recording, session or model holds."""
    from painmon.review.inspection import describe_file, format_facts
    from painmon_devices.profiles import load_profile

    facts = describe_file(file, load_profile(device), events)
    print(json.dumps(facts, indent=2) if as_json else format_facts(facts))
