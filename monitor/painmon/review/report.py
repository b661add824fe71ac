"""The case report: what was shown during one case, on one page."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from painmon.engine.controls import NewBaseline, SetLimit, UseModel
from painmon.engine.reading import STATUSES
from painmon.engine.trend import Trend
from painmon.output.gate import check_output
from painmon.output.page import Page
from painmon.review.report_figures import DETAIL_S, draw_detail, draw_quality, draw_trend
from painmon.review.summary import (
    EPISODE_BREAK_S,
    AlertPeriod,
    Episode,
    alert_periods,
    clock,
    episodes,
)
from painmon.session.reader import Session
from painmon.session.records import PAIN_ALERT, AlertChange, Gap, Notice, Opening, Setting
from painmon_devices.errors import InputError
from painmon_devices.lsl.items import NoticeKind
from painmon_devices.recording import Event
from painmon_models.model import Model

_MOST_ROWS = 1000
_PRECEDING_S = 30.0
_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).)*\1""")
"""How a stream's notices give names, source ids and hosts."""


def write_case_report(
    session: Session, out: Path, identify: bool = False, unblind: bool = False
) -> None:
    """Write the report. `identify` adds the date and the sender; `unblind` the hidden numbers."""
    check_output(out, session.path)
    if out.suffix.lower() == ".pdf":
        raise InputError(f"{out}: the report is a web page. Name it .html, and print that to PDF.")
    shown, events, blinded = session.readings(), session.marks(), session.blinded and not unblind
    trend = Trend([reading.blinded() for reading in shown] if blinded else shown)
    found = episodes(trend, session.entries(Setting))
    alerts = alert_periods(session.entries(AlertChange))
    alerts = [alert for alert in alerts if not (blinded and alert.kind == PAIN_ALERT)]

    banners = {"REPLAY": session.info.replayed, "BLINDED": blinded}
    banners["UNBLINDED"] = session.blinded and unblind
    date = f"{session.started_at:%Y-%m-%d %H:%M (UTC%z)}" if identify else ""
    page = Page(
        f"Case {session.case.code}",
        f"fNIRS pain monitoring report{date and ', '}{date}",
        session.info.simulated,
        [banner for banner, applies in banners.items() if applies],
    )
    headlines: dict[str, object] = {
        "Duration": clock(session.duration_s),
        "Valid time": _share(trend.valid.mean()) if shown else None,
    }
    if not blinded:
        headlines["Episodes"] = len(found) if trend.armed.any() else "Not armed"
        pain_alerts = sum(alert.kind == PAIN_ALERT for alert in alerts)
        headlines["Pain alerts"] = pain_alerts if trend.armed.any() else "Not armed"
    calibration = session.models[-1].calibration
    headlines["Calibration"] = _words(calibration.verdict) if calibration else "None"
    page.headlines(headlines)
    _caveats(page, session, trend, blinded)
    if shown:
        page.section("Trend")
        with page.figure("The readings as they were made. Grey bands are gaps.") as figure:
            draw_trend(figure, trend, events, session.entries(Gap), blinded)
        if not blinded:
            if trend.time_s[-1] > DETAIL_S:
                with page.figure("The probability again, in more detail.") as figure:
                    draw_detail(figure, trend)
            _episodes(page, found, events)
        _valid_time(page, trend)
    _channel_quality(page, session)
    _models(page, session)
    _events(page, session)
    _alerts(page, alerts)
    _log(page, session, identify)
    _recording(page, session, identify)
    page.write(out)


def _caveats(page: Page, session: Session, trend: Trend, blinded: bool) -> None:
    model = session.models[-1]
    if blinded:
        page.note("This case was blinded. The option --unblind adds the probability.")
    elif not model.armed:
        page.note(f"The pain alert was not armed. {model.arming_reason}.")
    if model.card.simulated and not session.info.simulated:
        page.note("The model was trained on simulated patients, not on real pain.")
    if not session.tally.ended:
        state = "is still being recorded" if session.in_use else "was interrupted, and not ended"
        page.note(f"This case {state}. The report covers what has been saved.")
    if not trend.valid.any():
        page.note("No probability was given at any time in this case.")


def _episodes(page: Page, found: list[Episode], events: Sequence[Event]) -> None:
    page.section("Episodes")
    page.paragraph(
        "An episode is a spell of probability above the limit, with no break longer than "
        f"{EPISODE_BREAK_S:g} s, while the pain alert was armed and no calibration was running. "
        "It is the model's estimate, not a diagnosis."
    )
    onsets_s = [event.onset_s for event in events]
    rows = []
    for start_s, duration_s, peak, alerted in found:
        first, stop = (bisect_right(onsets_s, at_s) for at_s in (start_s - _PRECEDING_S, start_s))
        after = [f"{event.label} ({start_s - event.onset_s:.0f} s)" for event in events[first:stop]]
        rows.append([clock(start_s), clock(duration_s), f"{peak:.2f}", alerted, ", ".join(after)])
    _list(
        page, ["Start", "Length", "Peak", "Alert", f"Events in the {_PRECEDING_S:g} s before"], rows
    )


def _valid_time(page: Page, trend: Trend) -> None:
    page.section("Valid time")
    rows = [
        [STATUSES[code].reason, STATUSES[code].has_number, clock(count), _share(count / len(trend))]
        for code, count in Counter(trend.status.tolist()).most_common()
    ]
    rows.sort(key=lambda row: not row[1])
    page.table(["Status", "Number given", "Time", "Share"], rows)


def _channel_quality(page: Page, session: Session) -> None:
    page.section("Channel quality")
    states, pairs = session.quality(), session.case.montage.pairs
    if not states:
        page.paragraph("The case was too short for the channels to be graded.")
        return
    time_s = np.array([state.time_s for state in states])
    grade = np.array([state.grade for state in states])
    coupling = np.array([state.coupling for state in states])
    caption = "Each monitored pair's grade, from 0 (dropped) to 1 (well coupled)."
    with page.figure(caption, height_in=0.8 + 0.16 * len(pairs)) as figure:
        draw_quality(figure, time_s, grade, [pair.name for pair in pairs], session.duration_s)
    rows = []
    for index, pair in enumerate(pairs):
        faults = Counter(state.fault[index] for state in states if state.fault[index])
        known = coupling[np.isfinite(coupling[:, index]), index]
        rows.append(
            [
                pair.name,
                "short" if pair.is_short else "long",
                f"{pair.distance_mm:.0f} mm",
                f"{grade[:, index].mean():.2f}",
                f"{np.median(known):.2f}" if len(known) else None,
                _share(1 - faults.total() / len(states)),
                ", ".join(_words(fault).lower() for fault, _ in faults.most_common()),
            ]
        )
    header = ["Pair", "Kind", "Distance", "Mean grade", "Median coupling", "Fault-free", "Faults"]
    page.table(header, rows)


def _models(page: Page, session: Session) -> None:
    page.section("Model and calibration")
    page.facts(_model_facts(session.models[-1]))
    if len(session.models) > 1:
        page.paragraph("The model changed during the case. This is the last; the log has each.")


def _model_facts(model: Model) -> dict[str, object]:
    card, calibration = model.card, model.calibration
    auc = card.held_out_auc
    return {
        "Recipe": model.recipe.name,
        "Trained on": f"{card.trained_on} ({card.patients} patients)",
        "Held-out AUC": None if auc is None else f"{auc:.2f}{' (simulated)' * card.simulated}",
        "Declared as real pain data": card.real_pain,
        "Calibration verdict": f"{calibration.verdict}. {calibration.summary}"
        if calibration
        else "Not calibrated",
        "Pain alert": f"{'Armed' if model.armed else 'Not armed'}. {model.arming_reason}.",
    }


def _events(page: Page, session: Session) -> None:
    page.section("Marked events")
    versions = Counter(mark.key for mark in session.mark_history() if mark.editable)
    marks = [mark for mark in session.marks() if mark.editable]
    rows = [
        [
            clock(mark.onset_s),
            mark.label,
            mark.note,
            clock(mark.withhold_s) if mark.withhold_s else None,
            versions[mark.key] > 1,
        ]
        for mark in marks
    ]
    _list(page, ["Time", "Event", "Note", "Number withheld for", "Corrected"], rows)
    if removed := len(versions) - len(marks):
        page.paragraph(f"Removed after they were marked: {removed}.")
    onsets_s: dict[str, list[float]] = {}
    for event in (mark for mark in session.marks() if not mark.editable):
        onsets_s.setdefault(event.label, []).append(event.onset_s)
    if onsets_s:
        page.section("Stimuli and markers")
        spans = [[label, len(at), clock(min(at)), clock(max(at))] for label, at in onsets_s.items()]
        _list(page, ["Label", "Count", "First", "Last"], spans)


def _alerts(page: Page, alerts: list[AlertPeriod]) -> None:
    page.section("Alerts")
    rows = [
        [
            clock(raised_s),
            _words(kind),
            *(None if at_s is None else clock(at_s - raised_s) for at_s in later_s),
            text,
        ]
        for kind, text, raised_s, *later_s in alerts
    ]
    _list(page, ["Raised", "Alert", "Acknowledged after", "Cleared after", "Detail"], rows)


def _log(page: Page, session: Session, identify: bool) -> None:
    page.section("Technical log")
    hidden = () if identify else tuple(NoticeKind)
    lines = [
        (each.time_s, _QUOTED.sub("[name]", each.text) if each.kind in hidden else each.text)
        for each in session.entries(Notice)
    ]
    lines += [(opening.time_s, "Case resumed") for opening in session.entries(Opening)[1:]]
    lines += [
        (gap.start_s, f"Gap of {gap.stop_s - gap.start_s:.1f} s") for gap in session.entries(Gap)
    ]
    lines += [(s.time_s, f"{_words(s.name)}: {s.value}") for s in session.entries(Setting)]
    for _, control, time_s in session.controls():
        match control:
            case NewBaseline():
                text = "New baseline"
            case SetLimit(limit):
                text = f"Limit set to {limit:.2f}"
            case UseModel(model):
                verdict = model.calibration.verdict if model.calibration else "none"
                text = f"Model changed: recipe {model.recipe.name}, calibration {verdict}"
            case _:
                continue
        lines.append((time_s, text))
    lines.sort(key=lambda line: line[0])
    _list(page, ["Time", "Entry"], [[clock(time_s), text] for time_s, text in lines])


def _recording(page: Page, session: Session, identify: bool) -> None:
    page.section("Recording")
    info, probe = session.info, session.info.probe
    versions = session.entries(Opening)[-1].versions
    facts = {
        "Signal": f"{_words(info.quantity)} at {info.rate_hz:.4g} Hz",
        "Wavelengths": "{:g} and {:g} nm".format(*probe.wavelengths_nm),
        "Pairs monitored": f"{len(session.case.montage.used)} of {len(probe.pairs)}",
        "Samples": f"{session.tally.samples:,}",
        "Software": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }
    if identify:
        facts |= {f"Stream {name}": value for name, value in session.case.stream.items()}
    page.facts(facts)


def _list(page: Page, header: list[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        cut = f"The first {_MOST_ROWS} of {len(rows)}." if len(rows) > _MOST_ROWS else ""
        page.table(header, rows[:_MOST_ROWS], cut)
    else:
        page.paragraph("None.")


def _share(share: float) -> str:
    return f"{share:.1%}"


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
