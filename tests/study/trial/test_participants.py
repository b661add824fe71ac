import pytest

from painmon.study.trial.participants import read_participants
from painmon_devices.errors import InputError


def read(folder, text, codes, name="participants.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return read_participants(folder, codes)


def test_a_table_as_it_is_typed(folder):
    text = "\ufeffOur trial\n\nCase Code;Arm;Pain (0-10)\r\np001 ;A;2,5\n;;\nsub-P-2;B;7\nP9;B;1\n"
    table = read(folder, text, ["P001", "P002", "P003"], "Participants.CSV")
    assert table.numbers(table.column("pain 0-10")) == {"P001": 2.5, "P002": 7}
    assert table.unmatched == ["P9"]


def test_a_code_is_matched_loosely_only_if_it_can_mean_one_case(folder):
    text = "case,arm\n1,a\n2,b\nA-1-12,c\nP3,d\nP03,e\n"
    table = read(folder, text, ["01", "001", "002", "A11-2", "P003"])
    assert table.text("arm") == {"002": "b"}


def test_the_column_of_codes_is_the_one_that_matches(folder):
    table = read(folder, "participant_id,code,arm\n884213,P1,a\n", ["P1"])
    assert table.text("arm") == {"P1": "a"}


def test_two_rows_of_one_case_must_agree(folder):
    assert read(folder, "case,arm\nP1,a\np1,a\n", ["P1"]).unmatched == []
    with pytest.raises(InputError, match=r"participants\.csv: lines 2 and 3"):
        read(folder, "case,arm\nP1,a\np1,b\n", ["P1"])


def test_two_tables_are_refused(folder):
    (folder / "participants.tsv").write_text("case\tarm\nP1\tb\n")
    with pytest.raises(InputError, match="both"):
        read(folder, "case,arm\nP1,a\n", ["P1"])
