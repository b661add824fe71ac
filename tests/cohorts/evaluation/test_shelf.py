import pickle
from dataclasses import replace

import numpy as np

from painmon.cohorts.evaluation.controls import shuffled
from painmon.cohorts.evaluation.shelf import shelved
from painmon.cohorts.train import Subject
from tests.cohorts.evaluation.cohorts import subject


def test_a_shelved_run_travels_without_its_signal_and_gives_it_back_exactly(tmp_path):
    originals = subject(0).runs
    (moved,) = shuffled([Subject("0", shelved(originals, tmp_path))], 0)
    sent = pickle.dumps(moved.runs)
    assert len(sent) < len(pickle.dumps(originals)) / 10
    for run, original in zip(pickle.loads(sent), originals, strict=True):
        np.testing.assert_equal(run.seconds, original.seconds)
        assert replace(run, seconds=originals[0].seconds).seconds is originals[0].seconds
