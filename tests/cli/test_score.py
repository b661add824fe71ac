import csv

import pytest

from painmon_devices.files.snirf_writer import write_snirf
from painmon_models.model_file import to_bytes
from tests.patients import light, pretrained


@pytest.fixture
def recording(tmp_path):
    write_snirf(tmp_path / "run.snirf", light(100))
    return tmp_path / "run.snirf"


def test_an_events_table_withholds_the_number_after_a_drug(cli, tmp_path, recording):
    (tmp_path / "events.csv").write_text("onset,label\n70.5,Vasopressor\n")
    done = cli("score", recording, "--events", tmp_path / "events.csv", "--out", tmp_path / "r.csv")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert done.returncode == 0
    assert [row["status"] for row in rows[69:71]] == ["ok", "withheld"]


def test_another_recording_is_never_written_over(cli, tmp_path, recording):
    (tmp_path / "other.nirs").write_text("light")
    done = cli("score", recording, "--out", tmp_path / "other.nirs")
    assert (done.returncode, (tmp_path / "other.nirs").read_text()) == (2, "light")


def test_a_model_whose_probe_is_damaged_is_refused(cli, tmp_path, recording):
    card = pretrained().card
    card = card.model_copy(update={"montage": card.montage | {"used": [99]}})
    (tmp_path / "m").write_bytes(to_bytes(pretrained().model_copy(update={"card": card})))
    done = cli("score", recording, "--model", tmp_path / "m", "--out", tmp_path / "r.csv")
    assert (done.returncode, "probe is damaged" in done.stderr) == (2, True)
