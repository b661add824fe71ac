"""`painmon study`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from painmon.cli import options
from painmon.cli.progress import show_progress


class Analysis(StrEnum):
    """Each is the package of that name in `painmon.study`."""

    RESPONSE = "response"
    RELIABILITY = "reliability"
    SENSITIVITY = "sensitivity"
    MAPS = "maps"


def _column(flag: str, text: str) -> object:
    return Option(flag, metavar="COLUMN", help=text)


def command(
    analysis: Annotated[
        Analysis, Argument(metavar="ANALYSIS", help="response, reliability, sensitivity or maps.")
    ],
    cohort: options.Cohort,
    out: Annotated[
        Path, Option("--out", metavar="FOLDER", help="For report.html, results.json and CSV files.")
    ],
    model: options.ModelFile = None,
    device: options.Device = None,
    channels: options.Channels = None,
    pain: options.Pain = None,
    second: Annotated[
        Path | None, Option("--second", metavar="DIR", help="An independent cohort to check on.")
    ] = None,
    rating: Annotated[str | None, _column("--rating", "Ratings, in events.tsv.")] = None,
    level: Annotated[str | None, _column("--level", "Stimulus levels, in events.tsv.")] = None,
    group: Annotated[str | None, _column("--group", "Two groups, in participants.tsv.")] = None,
    drug: Annotated[
        str | None, _column("--drug", "Each patient's analgesic visit, in participants.tsv.")
    ] = None,
    covariate: Annotated[
        list[str] | None, _column("--covariate", "Held constant; repeatable. Default: age, sex.")
    ] = None,
    questionnaire: Annotated[
        list[str] | None,
        _column("--questionnaire", "A score to stack; repeatable. Default: other numeric columns."),
    ] = None,
    seed: options.Seed = 0,
    unblind: options.Unblind = False,
) -> None:
    """Group analyses of a cohort: responses, reliability, pain sensitivity and channel maps."""
    from painmon.cohorts.finding import open_cohort
    from painmon.engine.montage import own_montage
    from painmon.pipeline.recipes import load_model
    from painmon.session.recordings import refuse_blinded
    from painmon.study.analyses import run_study
    from painmon.study.settings import Settings
    from painmon_devices.profiles import load_profile

    monitor, profile = load_model(model), load_profile(device)
    cohorts = [
        open_cohort(folder, profile, channels, own_montage(monitor))
        for folder in filter(None, (cohort, second))
    ]
    refuse_blinded((path for each in cohorts for path in each.paths), unblind)
    settings = Settings(
        pain or (), rating, level, group, drug, covariate or (), questionnaire or (), seed % 2**32
    )
    with show_progress() as progress:
        findings = run_study(analysis, cohorts, monitor, settings, out, progress)
    for line in (*findings.conclusions, *findings.missing):
        print(line)
    for line in findings.notes:
        print(f"Note: {line}")
    print(f"Report: {out / 'report.html'}")
