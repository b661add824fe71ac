"""`painmon evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from painmon.cli import options
from painmon.cli.progress import show_progress


def command(
    folder: options.Cohort,
    out: Annotated[Path, Option(metavar="FOLDER", help="For report.html and results.json.")],
    recipe: options.Recipe = "bedside",
    model: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Evaluate this model, or 'pretrained', as it is and with its own recipe. Default:"
            " train by folds over patients.",
        ),
    ] = None,
    pain: options.Pain = None,
    false_alerts: options.FalseAlerts = 2.0,
    paper_chain: Annotated[
        bool,
        Option("--paper-chain", help="For the paper's tables, use its offline preprocessing."),
    ] = False,
    score_from: Annotated[
        float | None,
        Option(
            metavar="S",
            min=45,
            max=86400,
            help="Score theatre runs from here. Default: 180, or 60 with untouched recordings.",
        ),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Leave out the baseline, controls and the paper's tables.")
    ] = False,
    device: options.Device = None,
    channels: options.Channels = None,
    seed: options.Seed = 0,
    unblind: options.Unblind = False,
) -> None:
    """Validate a recipe or a model on a cohort, with controls and the paper's tables."""
    from painmon.cohorts.evaluation import conclusions, report
    from painmon.cohorts.evaluation.evaluate import evaluate
    from painmon.cohorts.evaluation.results import EvaluationSettings
    from painmon.cohorts.finding import open_cohort
    from painmon.engine.montage import own_montage
    from painmon.output.gate import check_output_folder
    from painmon.pipeline.recipes import load_model
    from painmon.session.recordings import refuse_blinded
    from painmon_devices.profiles import load_profile

    check_output_folder(out)
    given = (
        None
        if model is None
        else load_model(None if model.lower() == "pretrained" else Path(model))
    )
    known = own_montage(given) if given else None
    cohort = open_cohort(folder, load_profile(device), channels, known)
    refuse_blinded(cohort.paths, unblind)
    settings = EvaluationSettings(
        recipe=recipe,
        pain=tuple(pain or ()),
        false_alerts_per_hour=false_alerts,
        seed=seed,
        paper_chain=paper_chain,
        score_from_s=score_from,
        comparisons=not quick,
    )
    with show_progress() as progress:
        results = evaluate(cohort, settings, given, progress)
    report.write(results, out)
    print(*conclusions.conclusions(results), sep="\n")
    for line in (*conclusions.gaps(results), *conclusions.limits(results)[:-1]):
        print(f"Note: {line}")
    print(f"Report: {out / 'report.html'}")
