import sys

import numpy as np
import pytest

from painmon.cohorts.finding import open_cohort
from painmon_devices.simulator.cohort import simulate_cohort


def test_the_folder_reads_back_as_the_cohort_in_memory(cli, tmp_path):
    result = cli("simulate", "--out", tmp_path, "--patients", 2, "--seed", 5, "--minutes", 4)
    assert result.returncode == 0
    assert "14 runs of 2 patients" in result.stdout
    made = simulate_cohort(patients=2, seed=5, minutes=4)
    for patient, participant in zip(open_cohort(tmp_path).patients, made, strict=True):
        assert patient.columns == {key.lower(): text for key, text in participant.columns.items()}
        runs = {(run.task, int(run.visit)): run.recording for run in patient.runs()}
        assert sorted(runs) == sorted(participant.schedule)
        for key, recording in runs.items():
            expected = participant.run(*key)
            assert recording.info.simulated
            assert recording.events == expected.events
            np.testing.assert_array_equal(recording.values, expected.values)


def test_the_demo_preset_says_that_its_responses_are_large(cli, tmp_path):
    result = cli("simulate", "--out", tmp_path, "--preset", "Demo", "--patients", 1, "--visits", 1)
    assert "ten times the published size" in result.stdout
    assert "ten times the published size" in (tmp_path / "README").read_text()


def test_a_folder_in_use_is_refused_and_left_alone(cli, tmp_path):
    (tmp_path / "participants.tsv").write_text("mine")
    result = cli("simulate", "--out", tmp_path)
    assert result.returncode == 2
    assert "is not empty" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [("--preset", "huge", "null, realistic, demo"), ("--patients", 0, "--patients")],
)
def test_a_bad_option_is_refused_and_nothing_is_written(cli, tmp_path, option, value, said):
    result = cli("simulate", "--out", tmp_path / "cohort", option, value)
    assert result.returncode == 2
    assert said in result.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows gives a process no notice")
def test_a_terminated_job_leaves_nothing_behind(launch, tmp_path):
    process = launch("simulate", "--out", tmp_path / "cohort", "--patients", 500)
    assert "Simulating" in process.stderr.readline()
    process.terminate()
    assert process.wait(60) != 0
    assert not list(tmp_path.iterdir())
