import pytest

from painmon_devices.errors import InputError
from painmon_devices.files.participants import read_participants


def read(folder, text, codes, name="participants.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return read_participants(folder, codes)


def test_a_table_as_it_is_typed(tmp_path):
    text = "\ufeffOur trial\n\nCase Code;Arm;Pain (0-10)\r\np001 ;A;2,5\n;;\nsub-P-2;B;7\nP9;B;1\n"
    table = read(tmp_path, text, ["P001", "P002", "P003"], "Participants.CSV")
    assert table.numbers(table.column("pain 0-10")) == {"P001": 2.5, "P002": 7}
    assert table.unmatched == ["P9"]


def test_a_code_is_matched_loosely_only_if_it_can_mean_one_case(tmp_path):
    text = "case,arm\n1,a\n2,b\nA-1-12,c\nP3,d\nP03,e\n"
    table = read(tmp_path, text, ["01", "001", "002", "A11-2", "P003"])
    assert table.text("arm") == {"002": "b"}


def test_the_column_of_codes_is_the_one_that_matches(tmp_path):
    table = read(tmp_path, "participant_id,code,arm\n884213,P1,a\n", ["P1"])
    assert table.text("arm") == {"P1": "a"}


def test_two_rows_of_one_case_must_agree(tmp_path):
    assert read(tmp_path, "case,arm\nP1,a\np1,a\n", ["P1"]).unmatched == []
    with pytest.raises(InputError, match=r"participants\.csv: lines 2 and 3"):
        read(tmp_path, "case,arm\nP1,a\np1,b\n", ["P1"])


def test_two_tables_must_agree(tmp_path):
    (tmp_path / "participants.tsv").write_text("case\tarm\nP1\tb\n")
    assert read(tmp_path, "Case,Arm\n\nP1,b\n", ["P1"]).text("arm") == {"P1": "b"}
    with pytest.raises(InputError, match="both"):
        read(tmp_path, "case,arm\nP1,a\n", ["P1"])
