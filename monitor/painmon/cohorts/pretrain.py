"""Rebuilds the pretrained model: `python -m painmon.cohorts.pretrain FILE`."""

import sys
from pathlib import Path

from painmon.cohorts.finding import Run
from painmon.cohorts.runs import prepare
from painmon.cohorts.subjects import Subject
from painmon.cohorts.train import Training, train
from painmon.output.gate import writing_folder
from painmon_devices.selection import select_montage
from painmon_devices.simulator.cohort import simulate_cohort
from painmon_models.model import LOW_PASS_HZ, Model
from painmon_models.model_file import to_bytes

_PATIENTS, _THEATRE_MINUTES = 400, 20
_SEED = 20190903  # one that nobody will pick for a test cohort


def pretrain() -> Model:
    cohort = []
    for participant in simulate_cohort("realistic", _PATIENTS, _SEED, 1, _THEATRE_MINUTES):
        runs = []
        for task, visit in participant.schedule:
            recording = participant.run(task, visit)
            montage = select_montage(recording.info.probe, None, None, None)
            runs.append(Run(recording, montage, participant.code, task, ""))
        cohort.append(Subject(participant.code, prepare(runs, (), LOW_PASS_HZ)))
    return train(cohort, Training("simulation: the `realistic` preset"))


if __name__ == "__main__":
    with writing_folder(Path(sys.argv[1]).parent, updating=True) as scratch:
        (scratch / Path(sys.argv[1]).name).write_bytes(to_bytes(pretrain()))
