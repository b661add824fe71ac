"""Rebuilds the pretrained model: `python -m painmon.cohorts.pretrain FILE`."""

import sys
from pathlib import Path

from painmon.cohorts.finding import Run
from painmon.cohorts.runs import graded
from painmon.cohorts.train import Subject, Training, train
from painmon.output.gate import write_model
from painmon.pipeline.recipes import new_recipe
from painmon_devices.selection import select_montage
from painmon_devices.simulator.cohort import simulate_cohort
from painmon_models.model import Model

_PATIENTS, _THEATRE_MINUTES = 400, 20
_SEED = 20190903  # one that nobody will pick for a test cohort


def pretrain() -> Model:
    cohort, recipe = [], new_recipe("bedside")
    for participant in simulate_cohort("realistic", _PATIENTS, _SEED, 1, _THEATRE_MINUTES):
        runs = []
        for task, visit in participant.schedule:
            recording = participant.run(task, visit)
            montage = select_montage(recording.info.probe, None, None, None)
            runs.append(Run(recording, montage, participant.code, task, ""))
        cohort.append(Subject(participant.code, graded(runs, (), recipe)))
    return train(cohort, Training("simulation: the `realistic` preset", recipe))


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), pretrain())
