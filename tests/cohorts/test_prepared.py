from dataclasses import replace

import numpy as np

from painmon.cohorts.runs import feature_table, prepare, probabilities
from painmon.engine.stages import stage_for
from painmon_devices.recording import Event
from tests.patients import as_run, chances, light, pretrained, readings


def prepared(recording, task=""):
    return prepare([as_run(recording, task)], (), pretrained().recipe.low_pass_hz)[0]


def test_training_and_validation_withhold_what_scoring_does():
    recording = replace(light(400), events=(Event(100.35, "Table tilt"),))
    run, model = prepared(recording), pretrained()
    found = probabilities(model.classifier, feature_table(stage_for(model, run.montage), run))
    assert np.isnan(found[100:280]).all()
    np.testing.assert_allclose(found, chances(readings(recording)))


def test_a_start_mark_leaves_a_resting_run_at_rest():
    recording = replace(light(30), events=(Event(0.0, "start"),))
    assert prepared(recording, "resting").is_rest
    assert not prepared(recording, "brush").is_rest
