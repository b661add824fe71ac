"""Events as a chart has them, through a session, an export and a table."""

from dataclasses import replace

import pytest

from painmon.engine.marks import Mark, Marks, infusions
from painmon.review.export import ExportChoices, export
from painmon.session.reader import Session
from painmon_devices.files.events import read_events
from painmon_devices.recording import Event
from tests.session import cases


def chart(marks):
    return [
        (m.onset_s, m.label, m.duration_s, m.drug, m.dose, m.unit, m.ongoing, m.earliest_s)
        for m in marks
    ]


def test_a_chart_survives_a_session_and_its_export(tmp_path):
    begun = Mark(20, "manoeuvre", key=3, ongoing=True)
    marks = [
        Mark(5, "drug", key=1, drug="phenylephrine", dose=100, unit="\u00b5g"),
        Mark(10, "opioid", key=2, drug="remifentanil", dose=0.125, unit="ug/kg/min"),
        begun,
        begun.ended(32),
        Mark(40, "manoeuvre", key=4, ongoing=True),
    ]
    cases.record(tmp_path / "case.painmon", cases.simulated(50), [(45, mark) for mark in marks])
    session = Session(tmp_path / "case.painmon")
    expected = [
        (5, "drug", 0, "phenylephrine", 100, "\u00b5g", False, 125),
        (10, "opioid", 0, "remifentanil", 0.125, "ug/kg/min", False, 10),
        (20, "manoeuvre", 12, "", None, "", False, 20),
        (40, "manoeuvre", 0, "", None, "", True, 40),
    ]
    assert chart(mark for mark in session.marks() if mark.editable) == expected
    export(session, tmp_path / "bids", ExportChoices())
    (table,) = (tmp_path / "bids").rglob("*_events.tsv")
    assert set(expected) <= set(chart(Marks(read_events(table)).in_order))


@pytest.mark.parametrize(
    ("label", "drug", "kind"),
    [
        ("bolus", "Metaraminol", "vasopressor"),
        ("opioid", "ICG", "dye"),
        ("table tilt", "ephedrine", "vasopressor"),
        ("dye", "ephedrine", "dye"),
        ("drug", "propofol", ""),
    ],
)
def test_a_drug_withholds_whatever_its_label(label, drug, kind):
    mark = Marks().complete(Event(0, label, columns={"drug": drug, "dose": "two"}))
    assert (mark.confound, bool(mark.withhold_s), mark.dose) == (kind, bool(kind), None)
    assert mark.as_event().columns["dose"] == "two"


def test_an_infusion_runs_at_its_latest_rate_until_it_is_stopped():
    start = Mark(0, "vasopressor", drug="Noradrenaline", dose=4, unit="ml/h")
    change = replace(start, onset_s=60, drug="noradrenaline", dose=6)
    bolus = replace(start, onset_s=90, unit="ug/kg")
    assert infusions([start, change, bolus]) == [change]
    assert infusions([start, change, replace(start, onset_s=99, dose=0)]) == []
    for unit in ("mcg/kg/min", "mL / hr", "mg per hour", "ug.kg-1.min-1"):
        assert replace(start, unit=unit).is_infusion
