"""`painmon inspect`."""

import json

from painmon_devices.recording import Event
from painmon_devices.simulator import faults
from painmon_models import model_file
from tests.devices.files.builders import make_snirf
from tests.session import cases


def test_recording_of_an_unknown_probe(cli, tmp_path):
    path = make_snirf(tmp_path / "a.snirf", {"stim2/name": "Noxious", "stim2/data": [[9, 1, 1]]})
    facts = json.loads(cli("inspect", path, "--json").stdout)
    assert facts == facts | {
        "sfreq": 10,
        "n_samples": 200,
        "wavelengths_nm": [690, 830],
        "n_long": 2,
        "n_short": 1,
        "distances_mm": [30, 30, 8],
        "events": {"noxious": [5, 9]},
        "monitored": None,
    }
    text = cli("inspect", path).stdout
    assert "200 at 10 Hz, 20.0 s" in text
    assert "--channels" in text


def test_device_and_events_options(cli, tmp_path):
    (tmp_path / "lab.toml").write_text('forehead = "S1"')
    (tmp_path / "events.csv").write_text("Onset;Label\n2,5;cut\x1b[2J\n")
    options = "--device", tmp_path / "lab.toml", "--events", tmp_path / "events.csv"
    text = cli("inspect", make_snirf(tmp_path / "a.snirf"), *options).stdout
    assert "S1_D1 S1_D2 S1_D3" in text
    assert "'cut' x 1, at 2.5 s" in text


def test_session(cli, tmp_path):
    recording = cases.simulated(20, [Event(2, "noxious")], [faults.Gap(10, 5)])
    cases.record(tmp_path / "case", recording)
    facts = json.loads(cli("inspect", tmp_path / "case", "--json").stdout)
    assert (facts["n_samples"], facts["n_long"], facts["events"]) == (150, 8, {"noxious": [2]})
    text = cli("inspect", tmp_path / "case").stdout
    assert all(
        fact in text for fact in ("session, simulated", cases.CODE, "ended", "9.9 to 15.0 s")
    )


def test_model(cli, tmp_path):
    model, path = model_file.load(None), tmp_path / "a.painmodel"
    path.write_bytes(model_file.to_bytes(model))
    assert json.loads(cli("inspect", path, "--json").stdout) == {
        "kind": "model",
        **model.describe(),
    }
    assert model.arming_reason in cli("inspect", path).stdout


def test_bad_file_exits_2_with_nothing_on_stdout(cli, tmp_path):
    (tmp_path / "a.snirf").write_text("not HDF5")
    result = cli("inspect", tmp_path / "a.snirf", "--json")
    assert (result.returncode, result.stdout) == (2, "")
    assert "a.snirf: it is cut short, damaged or not a SNIRF file" in result.stderr
