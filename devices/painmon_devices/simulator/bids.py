"""Writing a simulated cohort as a BIDS folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

from painmon_devices.files.bids_writer import (
    write_dataset,
    write_json,
    write_participants,
    write_run,
)
from painmon_devices.simulator.cohort import Participant

_COLUMNS = {
    "participants.json": {
        "age": "Simulated age in years. It has no effect.",
        "sex": "Simulated sex. It has no effect.",
        "group": "control or chronic. Chronic patients' activity lies further to the right.",
        "pcs": "Simulated pain catastrophising score, related to pain sensitivity.",
        "psq": "Simulated pain sensitivity score, related to pain sensitivity.",
        "stai": "Simulated anxiety score. It has no effect.",
        "MORPHINE": "The visit with morphine, if any: V2 is ses-2.",
        "PLACEBO": "The visit with placebo, if any.",
    },
    "events.json": {
        "level": "The rating out of 10 that the stimulus was set to give.",
        "every_s": "In a train of 5 s stimuli, the seconds from one to the next.",
        "rating": "Simulated pain rating out of 10.",
    },
}


def write_cohort(
    folder: Path,
    cohort: Sequence[Participant],
    name: str,
    progress: Callable[[str, int, int], None],
) -> None:
    """Write every run, one at a time, with the tables that describe them."""
    write_dataset(folder, name, simulated=True)
    write_participants(folder, {participant.code: participant.columns for participant in cohort})
    for file, columns in _COLUMNS.items():
        write_json(folder / file, {name: {"Description": text} for name, text in columns.items()})
    for done, participant in enumerate(cohort):
        progress("Simulating patients", done, len(cohort))
        for task, visit in participant.schedule:
            write_run(folder, participant.run(task, visit), participant.code, task, str(visit))
