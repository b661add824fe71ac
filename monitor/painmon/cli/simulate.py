"""`painmon simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from painmon.cli import options
from painmon.cli.progress import show_progress
from painmon.output.gate import writing_folder
from painmon_devices.errors import InputError


def command(
    out: Annotated[Path, Option("--out", metavar="DIR", help="A new or empty folder.")],
    preset: Annotated[
        str, Option(metavar="NAME", help="null (no response), realistic, or demo (large).")
    ] = "realistic",
    patients: Annotated[int, Option(metavar="N", min=1, max=2000, help="How many patients.")] = 43,
    seed: options.Seed = 0,
    visits: Annotated[
        int, Option(metavar="N", min=1, max=20, help="The last two are morphine and placebo.")
    ] = 3,
    minutes: Annotated[
        int, Option(metavar="M", min=4, max=48 * 60, help="The length of each theatre run.")
    ] = 10,
) -> None:
    """Write a simulated BIDS cohort."""
    from painmon_devices.simulator.bids import write_cohort
    from painmon_devices.simulator.cohort import simulate_cohort
    from painmon_devices.simulator.patient import find_preset

    name = f"Simulated cohort, preset {preset.lower()}, seed {seed}"
    name += f": {find_preset(preset).description}"
    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty, and cohorts must not mix. Give a new folder.")
    cohort = simulate_cohort(preset, patients, seed, visits, minutes)
    with writing_folder(out) as folder, show_progress() as progress:
        write_cohort(folder, cohort, name, progress)
    runs = sum(len(participant.schedule) for participant in cohort)
    print(f"{name}.\nWrote {runs} runs of {patients} patient{'s' * (patients > 1)} to {out}.")
