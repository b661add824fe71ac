"""Homer, XDF, FIF, Hitachi and NIRx files."""

import shutil

import numpy as np
import pytest
from scipy import sparse

from painmon_devices.errors import InputError
from painmon_devices.files import read_recording
from painmon_devices.profile import Profile
from painmon_devices.recording import Quantity
from tests.devices.files import builders
from tests.devices.files.builders import (
    DETECTORS,
    LIGHT,
    ROWS,
    SOURCES,
    SUMMARY,
    TIME_S,
    VALUES,
    summary,
)

ONSET = (TIME_S[:, None] == 5).astype(float)
MEASUREMENTS = np.array([(source, detector, 1, colour) for source, detector, colour in ROWS])
IN_CM = {"SrcPos": SOURCES / 10, "DetPos": DETECTORS / 10}
NIRS_QUIRKS = {
    "plain": ({}, {}),
    "channels by time": ({"d": LIGHT.T}, {}),
    "time as a row, from 3 s": ({"t": TIME_S + 3}, {}),
    "rejected trial": ({"s": ONSET - np.roll(ONSET, 30)}, {}),
    "mark held": ({"s": ONSET + np.roll(ONSET, 1)}, {}),
    "sparse marks": ({"s": sparse.csc_array(ONSET)}, {}),
    "unused condition": (
        {"s": np.hstack([0 * ONSET, ONSET]), "CondNames": np.array(["a", "noxious"], object)},
        {},
    ),
    "830 before 690": ({"d": np.roll(LIGHT, 3, axis=1)}, {"Lambda": [830, 690]}),
    "columns reversed": ({"d": LIGHT[:, ::-1]}, {"MeasList": MEASUREMENTS[::-1]}),
    "only ml": ({"ml": MEASUREMENTS}, {"MeasList": None}),
    "no unit": ({}, IN_CM | {"SpatialUnit": None}),
    "empty unit": ({}, IN_CM | {"SpatialUnit": ""}),
    "cm called mm": ({}, IN_CM),
    "drawing beside 3D": (
        {},
        {"SrcPos": SOURCES * 2, "SrcPos3D": SOURCES, "DetPos3D": DETECTORS},
    ),
}


@pytest.mark.parametrize("quirk", NIRS_QUIRKS)
def test_a_nirs_quirk_changes_nothing(tmp_path, quirk):
    recording = read_recording(builders.make_nirs(tmp_path / "a.nirs", *NIRS_QUIRKS[quirk]))
    assert summary(recording) == SUMMARY
    assert np.array_equal(recording.values, VALUES)


@pytest.mark.parametrize(("absent", "events"), [("s", []), ("CondNames", [("1", 5)])])
def test_nirs_without_marks_or_their_names(tmp_path, absent, events):
    path = builders.make_nirs(tmp_path / "a.NIRS", {absent: None})
    assert summary(read_recording(path))[3] == events


def test_xdf_with_mirrored_markers(tmp_path):
    recording = read_recording(builders.make_xdf(tmp_path / "a.xdf", mirrors=2))
    assert summary(recording) == SUMMARY
    assert np.array_equal(recording.values, VALUES)


@pytest.mark.parametrize(("stretch", "rate_hz"), [(1.005, 10), (1.25, 8)])
def test_xdf_markers_land_on_their_samples_at_any_true_rate(tmp_path, stretch, rate_hz):
    stamps_s = 1000 + TIME_S * stretch + 5 * (TIME_S >= 10)
    path = builders.make_xdf(tmp_path / "a.xdf", stamps_s, [(stamps_s[150], "x"), (990, "early")])
    recording = read_recording(path)
    assert recording.info.rate_hz == pytest.approx(rate_hz)
    assert np.diff(recording.time_s).max() == pytest.approx(5, abs=0.2)
    assert [event.onset_s for event in recording.events] == [pytest.approx(recording.time_s[150])]


def test_xdf_without_a_description_needs_a_profile_that_gives_the_quantity(tmp_path):
    path = builders.make_xdf(tmp_path / "a.xdf", desc="")
    layout = {
        "name": "lab",
        "pairs": ["S1_D1", "S1_D2", "S1_D3"],
        "wavelengths_nm": [690, 830],
        "sources": dict(enumerate(SOURCES.tolist(), 1)),
        "detectors": dict(enumerate(DETECTORS.tolist(), 1)),
    }
    with pytest.raises(InputError, match="what its 6 columns are"):
        read_recording(path)
    with pytest.raises(InputError, match="intensity, optical density or haemoglobin"):
        read_recording(path, Profile(**layout))
    recording = read_recording(path, Profile(**layout, quantity="optical_density_log10"))
    assert summary(recording) == SUMMARY
    assert np.exp(-recording.values) == pytest.approx(10**-VALUES)


@pytest.mark.parametrize(
    ("kinds", "colours", "unit", "quantity"),
    [
        (["fnirs_cw_amplitude"] * 2, (690, 830), 1, Quantity.INTENSITY),
        (["fnirs_od"] * 2, (690, 830), 1, Quantity.OPTICAL_DENSITY),
        (["hbo", "hbr"], ("hbo", "hbr"), 1e-6, Quantity.HAEMOGLOBIN),
    ],
)
def test_cropped_fif(tmp_path, kinds, colours, unit, quantity):
    recording = read_recording(builders.make_fif(tmp_path / "a.fif", kinds, colours, LIGHT * unit))
    assert (summary(recording), recording.info.quantity) == (SUMMARY, quantity)
    is_bad = (TIME_S >= 9) & (TIME_S < 10)
    assert np.isnan(recording.values[is_bad]).all()
    assert recording.values[~is_bad] == pytest.approx(VALUES[~is_bad])


@pytest.mark.parametrize(("kind", "name"), [("eeg", "eeg"), ("fnirs_fd_phase", "frequency-domain")])
def test_fif_of_something_else_is_refused_by_name(tmp_path, kind, name):
    with pytest.raises(InputError, match=f"holds {name} data"):
        read_recording(builders.make_fif(tmp_path / "a.fif", [kind] * 2))


@pytest.mark.parametrize(("mode", "pairs"), [("3x3", 24), ("3x5", 22), ("4x4", 24), ("3x11", 52)])
def test_hitachi_pairs_are_neighbours_on_the_holder(tmp_path, mode, pairs):
    light = np.random.default_rng(0).uniform(1, 2, (100, 2 * pairs))
    recording = read_recording(builders.make_hitachi(tmp_path / "a.csv", mode, light))
    rate_hz, wavelengths_nm, distances_mm, events = summary(recording)
    assert (rate_hz, wavelengths_nm, events) == (10, (695, 830), [("1", 5)])
    assert list(distances_mm.values()) == [30] * pairs
    assert recording.values[:, 0] == pytest.approx(light[:, :2])
    assert "30 mm grid" in recording.notes[0]


@pytest.mark.parametrize("cut", ["wl1", "wl2"])
def test_truncated_nirx_is_refused(public_data, tmp_path, cut):
    for path in (public_data / "formats/hrfunc/nirx").iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    (path,) = tmp_path.glob(f"*.{cut}")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:900]))
    with pytest.raises(InputError, match="cut short"):
        read_recording(tmp_path)
