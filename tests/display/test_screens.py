"""What a live screen shows for snapshots that are made by hand."""

import re
import time
from dataclasses import replace
from unittest.mock import create_autospec

import numpy as np
import pytest
from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from painmon.display.kit import theme
from painmon.display.screens.case import LiveScreen
from painmon.display.sound import Speaker
from painmon.engine.controls import NewBaseline, SetLimit
from painmon.engine.marks import NOTE, Mark
from painmon.engine.reading import Reading, Status
from painmon.engine.trend import Trend
from painmon.live.commands import ChangeWithholding, SoundDevice, Touch
from painmon.live.runner import LiveCase
from painmon.snapshot.alerts import Alert, AlertKind, Priority
from painmon.snapshot.snapshot import STALE_S, Phase, Snapshot
from painmon_models import model_file

PAGES = ("Probe", "Baseline", "Calibrate", "Signals", "Settings", "Monitor")
MARKUP = "<b>x</b>"


@pytest.fixture
def case(flow, user):
    """A stand-in that records commands. `case.becomes(...)` changes its snapshot."""
    model = model_file.load(None)
    readings = [Reading(s, 0.63, Status.OK, 0.52, 0.74, 0.9, 71) for s in range(1, 201)]
    card = model.card.model_copy(
        update={"simulated": False, "real_pain": True, "held_out_auc": 0.9}
    )
    armed = model.model_copy(update={"card": card})
    first = Snapshot(
        np.inf, Phase.RUNNING, "P1", "CW7", armed, 0.72, Trend(readings), readings[-1], time_s=200
    )
    case = create_autospec(LiveCase, instance=True)
    case.error, case.snapshot.return_value = None, first

    def becomes(**changes):
        case.snapshot.return_value = replace(first, **changes)
        flow.window.current.frame()

    case.becomes = becomes
    flow.window.change_to(LiveScreen(case, lambda: None, fitting=False))
    return case


def sent(case):
    commands = (call.args[0] for call in case.send.call_args_list)
    return [command for command in commands if not isinstance(command, SoundDevice)]


def has_colour(widget, colour):
    image = widget.grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint32) & 0xFFFFFF
    return np.mean(pixels == int(colour[1:], 16)) > 0.03


def test_the_number_is_green_when_armed_and_grey_with_its_reason_when_not(flow, user, case):
    tile = flow.window.current.pages["Monitor"].number
    assert {"63", "52\N{EN DASH}74 %", "71", "Good"} <= set(user.reads().splitlines())
    assert has_colour(tile, theme.GREEN)
    case.becomes(model=model_file.load(None))
    assert "trained on simulation" in user.reads(tile)
    assert has_colour(tile, theme.UNARMED)
    assert not has_colour(tile, theme.GREEN)


def test_the_alert_is_not_called_armed_while_there_is_no_number(user, case):
    assert "Pain alert armed" in user.reads()
    case.becomes(reading=Reading(200, status=Status.PROBE_OFF))
    assert "Pain alert suspended" in user.reads()
    assert "Pain alert armed" not in user.reads()


@pytest.mark.parametrize("last_s", [300, 6000], ids=["curve", "bars"])
def test_the_trend_keeps_the_limit_and_arming_of_each_second(flow, user, case, last_s):
    readings = []
    for second in range(1, last_s + 1):
        armed = second > last_s / 2
        readings += [Reading(second, 0.2, Status.OK, limit=0.72 if armed else 0.5, armed=armed)]
    case.becomes(trend=Trend(readings), time_s=last_s)
    user.touches("Whole case")
    plot = flow.window.current.pages["Monitor"].trend
    user.sees("Limit 50 %")
    assert "Limit 72 %" in user.reads(plot)
    image = plot.grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4).astype(int)
    green = np.flatnonzero((pixels[..., 1] > pixels[..., 2] + 50).any(axis=0)) / image.width()
    assert 0.45 < green.min() < 0.55 < 0.9 < green.max()


def test_the_settings_page_shows_and_changes_the_cases_withholding_times(user, case):
    case.becomes(withhold_s={"vasopressor": 420, "dye": 1800, "table tilt": 180})
    user.touches("Settings", "Vasopressor: less")
    assert "7 min" in user.reads()
    assert sent(case) == [ChangeWithholding("vasopressor", -60)]


def test_the_number_goes_when_snapshots_stop_coming(user, case):
    case.becomes(made_at_s=time.monotonic() - STALE_S + 0.2)
    user.sees("Processing stopped")
    assert "63" not in user.reads()


def test_the_number_goes_when_no_snapshot_can_be_had(user, case, qtbot):
    case.becomes(made_at_s=time.monotonic() - STALE_S + 0.2)
    case.snapshot.side_effect = RuntimeError
    with qtbot.captureExceptions():
        user.sees("Processing stopped")
        case.snapshot.side_effect = None


def test_medium_priority_flashes_and_low_priority_and_acknowledged_alerts_do_not(flow, case):
    screen, snapshot = flow.window.current, case.snapshot()
    pain, motion = Alert(AlertKind.PAIN, 190), Alert(AlertKind.MOTION, 190)

    def lit(alerts, area, colour):
        for now_s in np.arange(0, 5, 0.1):
            screen.alerts.present(replace(snapshot, alerts=alerts), now_s, with_number=False)
            image = area.grab().toImage()
            yield image.pixelColor(area.width() - 80, 8).name() == colour

    flashing = list(lit((pain, motion), screen.alerts.pain, theme.MEDIUM_PRIORITY))
    assert 0.4 <= np.count_nonzero(np.diff(flashing)) / 2 / 5 <= 0.8
    assert all(lit((pain, motion), screen.alerts.technical, theme.LOW_PRIORITY))
    heard = (replace(pain, acknowledged=True),)
    assert not any(lit(heard, screen.alerts.pain, theme.MEDIUM_PRIORITY))


def test_an_alert_sounds_unless_audio_is_paused(case, monkeypatch):
    played, alerts = [], (Alert(AlertKind.PAIN, 190),)
    monkeypatch.setattr(Speaker, "play", lambda _, priority: played.append(priority))
    case.becomes(alerts=alerts, audio_pause_left_s=30)
    assert played == []
    case.becomes(alerts=alerts)
    assert played == [Priority.MEDIUM]
    assert [type(call.args[0]) for call in case.send.call_args_list] == [SoundDevice]


def test_an_alert_can_be_acknowledged_while_a_note_is_being_typed(user, case):
    user.presses("N")
    user.types("a p1")
    case.becomes(alerts=(Alert(AlertKind.PAIN, 190),), time_s=207)
    assert sent(case) == []
    user.touches("Acknowledge", "Done")
    assert sent(case) == [Touch.ACKNOWLEDGE, Mark(200, NOTE, note="a p1")]


def test_keys_do_what_buttons_do(user, case):
    case.becomes(alerts=(Alert(AlertKind.PAIN, 190),), events=(Mark(100, "dye", key=1),))
    user.presses("A", "P", "4", "E", "Tab", "Tab", "Tab", "Return")
    assert sent(case) == [Touch.ACKNOWLEDGE, Touch.PAUSE_AUDIO, Mark(200, "vasopressor")]
    assert "At 0:40" in user.reads()
    user.presses("Esc", "F6")
    assert "Alert above" in user.reads()
    user.presses("4")
    assert len(sent(case)) == 3


def test_an_event_can_change_its_kind_and_time_but_not_leave_the_case(user, case):
    case.becomes(events=(Mark(100, "opioid", key=1),))
    user.touches("Edit events", "\N{MINUS SIGN}5 min", "+10 s", "Kind: more")
    user.touches("Number withheld for: less", "Save")
    assert sent(case) == [Mark(10, "vasopressor", key=1, withhold_s=540)]


def test_the_limit_moves_to_round_figures(user, case):
    user.touches("Settings", "Alert above: more", "Alert above: less")
    assert sent(case) == [SetLimit(0.75), SetLimit(0.7)]


def test_a_new_baseline_in_mid_case_is_confirmed_first(user, case):
    user.touches("Probe", "Take the baseline", "Cancel")
    assert sent(case) == []
    user.touches("Take the baseline", "Take a new baseline")
    assert sent(case) == [NewBaseline()]


def test_markup_stays_text_and_every_page_says_what_the_data_are(user, case):
    model = case.snapshot().model
    model = model.model_copy(update={"card": model.card.model_copy(update={"trained_on": MARKUP})})
    events = (Mark(100, NOTE, key=1, note=MARKUP),)
    case.becomes(source=MARKUP, events=events, model=model, simulated=True, replayed=True)
    counts = []
    for page in (*PAGES, "Edit events"):
        user.touches(page)
        text = user.reads()
        counts.append(text.count(MARKUP))
        assert {"RESEARCH USE ONLY", "SIMULATION", "REPLAY"} <= set(text.splitlines())
        assert re.search(r"^63( %)?$", text, re.MULTILINE)
    assert counts == [1, 1, 1, 1, 2, 2, 3]
    formats = {label.textFormat() for label in user.window.findChildren(QLabel)}
    assert formats == {Qt.TextFormat.PlainText}


@pytest.mark.parametrize("size", [(1280, 720), (1280, 1024), (3840, 2160)])
def test_every_button_is_whole_and_glove_sized(user, case, size):
    case.becomes(caption="A caption takes room too", events=(Mark(100, "dye", key=1),))
    window, scale = user.window, size[0] / 1280
    window.resize(*size)
    for step in (*PAGES, "Edit events", "Keyboard"):
        user.touches(step)
        QApplication.processEvents()
        buttons = [button for button in user.visible(QPushButton) if button.isEnabled()]
        boxes = [QRect(b.mapTo(window, b.rect().topLeft()), b.size()) for b in buttons]
        for button, box in zip(buttons, boxes, strict=True):
            assert min(box.width(), box.height()) >= 54 * scale, button.text()
            assert box.width() > button.fontMetrics().horizontalAdvance(button.text())
            assert window.rect().contains(box)
            assert sum(box.intersects(other) for other in boxes) == 1, button.text()
