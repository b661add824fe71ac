"""The check on real responses: finger tapping, with each of the recordings left out in turn."""

import numpy as np

from painmon.cohorts.runs import graded
from painmon.cohorts.train import Subject, Training, train
from painmon.engine.engine import score
from painmon.pipeline.recipes import new_recipe
from tests.models.oracles import auc
from tests.patients import chances, pretrained


def left_out_auc(runs, recipe):
    """Readings 20 s after each onset against those 35 s after, pooled. No reading counts as 0."""
    cohort = [Subject(run.name, graded([run], ["1"], pretrained().recipe)) for run in runs]
    after = {20: [], 35: []}
    for run, subject in zip(runs, cohort, strict=True):
        others = [each for each in cohort if each is not subject]
        model = train(others, Training("tapping", new_recipe(recipe), ("1",)))
        chance = np.nan_to_num(chances(score(run.recording, model, run.montage)))
        onsets = np.round(subject.runs[0].trace.noxious_s).astype(int)
        for delay_s, found in after.items():
            found += list(chance[onsets[onsets + 35 <= len(chance)] + delay_s - 1])
    return auc(np.array(after[20]), np.array(after[35]))
