"""The check on real responses: finger tapping, with each of the recordings left out in turn."""

import numpy as np

from painmon.cohorts.runs import prepare
from painmon.cohorts.subjects import Subject
from painmon.cohorts.train import Training, train
from painmon.engine.scoring import score
from painmon_models.metrics.detection import auc
from painmon_models.model import LOW_PASS_HZ
from tests.patients import chances


def left_out_auc(runs, recipe):
    """Readings 20 s after each onset against those 35 s after, pooled. No reading counts as 0."""
    cohort = [Subject(run.name, prepare([run], ["1"], LOW_PASS_HZ)) for run in runs]
    after = {20: [], 35: []}
    for run, subject in zip(runs, cohort, strict=True):
        others = [each for each in cohort if each is not subject]
        model = train(others, Training("tapping", recipe, ("1",)))
        chance = np.nan_to_num(chances(score(run.recording, model, run.montage)))
        onsets = np.round(subject.runs[0].noxious_s).astype(int)
        for delay_s, found in after.items():
            found += list(chance[onsets[onsets + 35 <= len(chance)] + delay_s - 1])
    return auc(np.array(after[20]), np.array(after[35]))
