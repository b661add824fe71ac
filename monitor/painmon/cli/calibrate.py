"""`painmon calibrate`."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from painmon.cli import options


def command(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="One patient's rest and stimulus runs, or sessions."),
    ],
    out: Annotated[
        Path, Option(metavar="MODEL", help="Where the model goes. Its figure goes beside it.")
    ],
    case: options.Case = None,
    model: options.ModelFile = None,
    pain: options.Pain = None,
    events: options.Events = None,
    device: options.Device = None,
    channels: options.Channels = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    unblind: options.Unblind = False,
) -> None:
    """Personalise a model for one patient, or find that they show no response."""
    from painmon.cohorts.calibrate import calibrate
    from painmon.cohorts.calibration_files import case_of, open_runs, save_figure
    from painmon.output.gate import check_output, write_model, writing_file
    from painmon.pipeline.recipes import load_model
    from painmon.session.recordings import refuse_blinded

    check_output(out, model, events, *files, makes="a model")
    figure = out.with_name(f"{out.stem}-response.png")
    check_output(figure)
    refuse_blinded(files, unblind)
    cohort_model, case = load_model(model), case_of(files, case)
    runs = open_runs(files, cohort_model, device, channels, events)
    result = calibrate(cohort_model, runs, pain or (), case, seed)
    with writing_file(figure) as scratch:
        save_figure(result, scratch)
        write_model(out, result.model)
    if case is None:
        words = "With no --case, this model can score files but `live` will refuse it."
        logging.getLogger(__name__).warning(words)
    facts = result.model.describe()
    found = facts["calibration"]
    if as_json:
        more = {key: facts[key] for key in ("membership", "armed")}
        print(json.dumps({**found, **more, "model": str(out), "figure": str(figure)}, indent=2))
    else:
        source = " (simulated signal)" if found["simulated"] else ""
        print(f"Verdict: {found['verdict']}{source}\n{found['summary']}\nWrote {out} and {figure}.")
