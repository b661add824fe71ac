import mne
import numpy as np
import pytest

import painmon
from painmon_devices.files.snirf_writer import write_snirf
from tests.patients import chances, light, patient, readings, statuses


@pytest.fixture
def file(tmp_path):
    write_snirf(tmp_path / "light.snirf", light(150, [100], who=patient(0.8)))
    return str(tmp_path / "light.snirf")


def test_an_mne_raw_scores_as_its_file_does_at_every_stage(file):
    expected = chances(readings(painmon.read_recording(file)))
    raw = mne.io.read_raw_snirf(file, preload=True, verbose="error")
    density = mne.preprocessing.nirs.optical_density(raw)
    for each in (raw, density, mne.preprocessing.nirs.beer_lambert_law(density, ppf=6)):
        np.testing.assert_allclose(chances(painmon.score(each)), expected, atol=1e-4)


def test_channels_marked_bad_in_mne_are_left_out(file):
    raw = mne.io.read_raw_snirf(file, verbose="error")
    raw.info["bads"] = [name for name in raw.ch_names if name.startswith("S1_D1 ")]
    assert statuses(painmon.score(raw), 50, 150) == {"degraded"}


def test_stepping_the_engine_gives_the_same_readings(file):
    recording, model = painmon.read_recording(file), painmon.load_model()
    engine = painmon.Engine(model, painmon.choose_montage(recording.info.probe, model))
    stepped = [reading for chunk in recording.chunks(7) for reading in engine.step(chunk)]
    assert stepped == painmon.score(recording)


def test_every_public_name_exists():
    assert all(getattr(painmon, name) for name in painmon.__all__)
