"""`painmon.haemoglobin`, against MNE's own chain."""

from dataclasses import replace

import mne
import numpy as np
import pytest
from mne.preprocessing.nirs import beer_lambert_law, optical_density, source_detector_distances

import painmon
from painmon_devices.files.snirf_writer import write_snirf
from painmon_devices.recording import Event
from painmon_devices.simulator import faults
from tests.patients import light, patient


def as_raw(recording, folder):
    write_snirf(folder / "light.snirf", recording)
    return mne.io.read_raw_snirf(folder / "light.snirf", preload=True, verbose="error")


def marks(raw):
    return [(a["description"], a["onset"], a["onset"] + a["duration"]) for a in raw.annotations]


def test_it_matches_mnes_chain_in_size_time_and_place(tmp_path):
    raw = as_raw(light(200, [100, 199.5], who=patient(0.8)), tmp_path)
    ours = painmon.haemoglobin(raw)
    theirs = beer_lambert_law(optical_density(raw), ppf=6)
    theirs.filter(None, 0.5, h_trans_bandwidth=0.2, verbose="error")
    assert sorted(ours.ch_names) == sorted(theirs.ch_names)
    theirs.reorder_channels(ours.ch_names)
    assert ours.get_channel_types() == theirs.get_channel_types()
    assert source_detector_distances(ours.info) == pytest.approx(
        source_detector_distances(theirs.info)
    )
    inner = slice(20, -20)
    expected = np.array([np.interp(ours.times, theirs.times, row) for row in theirs.get_data()])
    error = (ours.get_data() - expected)[:, inner]
    assert (error.std(axis=1) / expected[:, inner].std(axis=1)).max() < 0.2
    assert marks(ours) == [("noxious", 100, 105), ("noxious", 199.5, 200)]
    assert ours.info["description"] == "Simulated"


def test_gaps_and_drugs_are_bad_spans():
    recording = light(150, faults=[faults.Gap(60, 10)])
    raw = painmon.haemoglobin(replace(recording, events=(Event(120, "dye"),)))
    spans = {label: (onset_s, end_s) for label, onset_s, end_s in marks(raw)}
    assert set(spans) == {"BAD_no_data", "dye", "BAD_withheld"}
    assert spans["BAD_no_data"] == pytest.approx((60, 70), abs=1)
    assert spans["BAD_withheld"] == pytest.approx((120, 150), abs=1)
    assert np.isfinite(raw.get_data()).all()
    assert raw.info["description"] == "Simulated"


def test_a_dead_pair_is_a_bad_channel_and_a_lapse_is_its_own_bad_span():
    recording = light(100)
    recording.values[:, 0] = recording.values[500:600, 1] = np.nan
    raw = painmon.haemoglobin(recording)
    assert raw.info["bads"] == ["S1_D1 hbo", "S1_D1 hbr"]
    lapse = raw.annotations[0]
    assert (lapse["onset"], lapse["ch_names"]) == (50, ("S1_D2 hbo", "S1_D2 hbr"))


def test_a_users_own_marks_come_back(tmp_path):
    raw = as_raw(light(100), tmp_path)
    raw.annotations.append(40, 20, "BAD_cough")
    raw.info["bads"] = [raw.ch_names[0]]
    ours = painmon.haemoglobin(raw)
    assert marks(ours) == [("BAD_cough", 40, 60)]
    assert {name.split()[0] for name in ours.info["bads"]} == {raw.ch_names[0].split()[0]}


def test_under_a_second_is_refused():
    with pytest.raises(painmon.InputError, match="under a second"):
        painmon.haemoglobin(light(0.5))
