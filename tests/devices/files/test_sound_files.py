"""A file that is not damaged is read, or is refused by what it is."""

import gzip

import h5py
import mne
import numpy as np
import pytest

from painmon_devices.errors import InputError
from painmon_devices.files import read_recording
from painmon_devices.profile import Profile
from tests.devices.files import builders
from tests.devices.files.builders import LIGHT, ROWS, SUMMARY, TIME_S, VALUES, light_stream, summary


@pytest.mark.parametrize(
    ("make", "name"), [(builders.make_fif, "a.fif"), (builders.make_xdf, "a.xdf")]
)
def test_packed_files_and_their_sidecars(tmp_path, make, name):
    (packed := tmp_path / f"{name}.gz").write_bytes(
        gzip.compress(make(tmp_path / name).read_bytes())
    )
    assert summary(read_recording(packed)) == SUMMARY
    (tmp_path / "a_events.tsv").write_text("onset\ttrial_type\n2\tb\n")
    assert summary(read_recording(packed))[3] == [("b", 2)]


@pytest.mark.parametrize("tail", [b"", bytes(4000)], ids=["cut", "zeros"])
def test_a_crashed_recorders_whole_chunks_are_read(tmp_path, tail):
    path = builders.write_xdf(tmp_path / "a.xdf", [light_stream()], per_chunk=25)
    data = path.read_bytes()
    last_chunk = data.index(LIGHT[175].tobytes()) - 25
    path.write_bytes(data[: last_chunk + (0 if tail else 500)] + tail)
    recording = read_recording(path)
    assert np.array_equal(recording.values, VALUES[:175])
    assert "cut short" in recording.notes[0]


def test_a_restarted_device_is_one_run_and_two_at_once_are_not(tmp_path):
    def streams(second_s):
        return [
            light_stream(second_s + TIME_S[:100], LIGHT[100:]),
            light_stream(1000 + TIME_S[:100], LIGHT[:100]),
        ]

    recording = read_recording(builders.write_xdf(tmp_path / "a.xdf", streams(1020)))
    assert np.array_equal(recording.values, VALUES)
    assert recording.time_s[99:101] == pytest.approx([9.9, 20])
    path = builders.write_xdf(tmp_path / "a.xdf", streams(1002))
    with pytest.raises(InputError, match="#2 light"):
        read_recording(path)
    assert np.array_equal(read_recording(path, Profile(name="x", stream="#2")).values, VALUES[:100])


@pytest.mark.parametrize("by", ["time", "channel"])
def test_a_snirf_run_in_several_blocks(tmp_path, by):
    parts = [np.s_[120:, :], np.s_[:120, :]] if by == "time" else [np.s_[:, :3], np.s_[:, 3:]]
    paths = [
        builders.make_snirf(
            tmp_path / f"{n}.snirf",
            {"data1/time": TIME_S[rows], "data1/dataTimeSeries": LIGHT[rows, columns]},
            ROWS[columns],
        )
        for n, (rows, columns) in enumerate(parts)
    ]
    with h5py.File(paths[0], "a") as file, h5py.File(paths[1]) as other:
        other.copy("nirs/data1", file, "nirs/data2")
    recording = read_recording(paths[0])
    assert summary(recording) == SUMMARY
    assert np.array_equal(recording.values, VALUES)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["D7", "D2", "D4"], {"S3_D7": 30, "S3_D2": 30, "S3_D4": 8}),
        (["D7-690", "D2_690", "D4 690nm"], {"S3_D7": 30, "S3_D2": 30, "S3_D4": 8}),
        (["F3", "F4", "Fz"], {"S3_D1": 30, "S3_D2": 30, "S3_D3": 8}),
    ],
)
def test_optodes_are_numbered_as_labelled(tmp_path, labels, names):
    changes = {"probe/sourceLabels": [["S3"]], "probe/detectorLabels": labels}
    assert summary(read_recording(builders.make_snirf(tmp_path / "a.snirf", changes)))[2] == names


@pytest.mark.parametrize("quantity", [None, "optical_density_ln", "optical_density_log10"])
def test_an_assumed_base_is_said(tmp_path, quantity):
    changes = builders.each_column("dataType", 99999) | builders.each_column("dataTypeLabel", "dOD")
    path = builders.make_snirf(tmp_path / "a.snirf", changes)
    notes = read_recording(path, Profile(name="x", quantity=quantity)).notes
    assert ("natural log is assumed" in " ".join(notes)) == (quantity is None)


@pytest.mark.parametrize("version", ["14.2", "15.3"])
def test_nirx_without_the_files_that_hold_no_signal(tmp_path, version):
    recording = read_recording(builders.make_nirx(tmp_path, version))
    assert summary(recording) == (*SUMMARY[:3], [("6.0", 5)])
    assert np.array_equal(recording.values, VALUES)
    builders.make_nirx(tmp_path, stem="other")
    (tmp_path / "run.evt").unlink()
    assert summary(read_recording(tmp_path / "run.hdr")) == summary(recording)


@pytest.mark.parametrize("ending", [".hdr", ".wl2", "probeInfo.mat"])
def test_nirx_names_the_file_that_it_lacks(tmp_path, ending):
    next(builders.make_nirx(tmp_path).glob(f"*{ending}")).unlink()
    with pytest.raises(InputError, match=f"lacks the {ending} file"):
        read_recording(tmp_path)


def test_hitachi_whatever_its_analysis_mode_but_not_its_haemoglobin(tmp_path):
    light = np.random.default_rng(0).uniform(1, 2, (100, 44))
    path = builders.make_hitachi(tmp_path / "a.csv", "3x5", light)
    text = path.read_text()
    path.write_text(text.replace("Date,", "AnalyzeMode,Integral\nAge,6m\nDate,"))
    assert read_recording(path).values[:, 0] == pytest.approx(light[:, :2])
    for old, new in (("Probe1,CH1(698.1)", "Probe1(Oxy),CH1"), ("3x5", "2x8")):
        path.write_text(text.replace(old, new))
        with pytest.raises(InputError, match="not supported"):
            read_recording(path)


def test_epochs_and_pointers_are_named(tmp_path):
    raw = mne.io.read_raw_fif(builders.make_fif(tmp_path / "a.fif"), verbose="error")
    mne.make_fixed_length_epochs(raw, 2, verbose="error").save(
        tmp_path / "a-epo.fif", verbose="error"
    )
    with pytest.raises(InputError, match="but epochs"):
        read_recording(tmp_path / "a-epo.fif")
    (tmp_path / "a.snirf").write_text("/annex/objects/SHA256E-s12--ab.snirf\n")
    with pytest.raises(InputError, match="never downloaded"):
        read_recording(tmp_path / "a.snirf")
