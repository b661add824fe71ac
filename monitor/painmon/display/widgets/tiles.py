"""The numbers of the monitoring page: pain probability, signal quality and pulse."""

import math
from typing import NamedTuple

from PySide6.QtCore import QLineF, QRectF

from painmon.display.kit import theme
from painmon.display.kit.canvas import CENTRE, RIGHT, Canvas, Painter, text_width
from painmon.display.kit.words import DASHES, clock, percent
from painmon.engine.reading import Reading, Status
from painmon.snapshot.snapshot import Snapshot

_FULL_HEIGHT = 300
"""A lower tile, as when two models share the page, leaves out the gauge."""


class Face(NamedTuple):
    """What the large tile says."""

    title: str
    reading: Reading
    reason: str
    peak: tuple[float, int] | None
    limit: float
    unarmed: str
    """Why the alert is not armed; empty if it is."""
    alerting: bool = False
    remark: str = ""
    """More on why there is no number, such as how long that will last."""
    blinded: bool = False

    @property
    def digits(self) -> str:
        probability = self.reading.probability
        return DASHES if probability is None else percent(probability)

    @property
    def ink(self) -> str:
        if self.unarmed or self.reading.probability is None:
            return theme.UNARMED
        return theme.MEDIUM_PRIORITY if self.alerting else theme.GREEN


def face_of(snapshot: Snapshot) -> Face:
    """The large tile of a case."""
    model, alert = snapshot.model, snapshot.pain_alert
    return Face(
        "PAIN PROBABILITY",
        snapshot.reading,
        snapshot.reason,
        snapshot.trend.peak(snapshot.reading.time_s),
        snapshot.limit,
        "" if model.armed else model.arming_reason,
        alert is not None and alert.active,
        _remark(snapshot),
        snapshot.blinded,
    )


def _remark(snapshot: Snapshot) -> str:
    if snapshot.blinded and snapshot.reading.status in (Status.OK, Status.DEGRADED):
        return "Recorded, but not shown"
    if snapshot.reading.status is Status.BASELINE and snapshot.signals:
        view = snapshot.signals.view
        return f"{view.clean_s:.0f} of {view.baseline_needed_s:.0f} clean seconds"
    if snapshot.reading.status is Status.WITHHELD:
        begun = (event for event in snapshot.events if event.onset_s <= snapshot.time_s)
        until_s = max((event.until_s for event in begun), default=0.0)
        if until_s > snapshot.time_s:
            return f"{clock(math.ceil(until_s - snapshot.time_s))} left"
    return ""


class NumberTile(Canvas[Face]):
    """The probability with its uncertainty and recent peak, or dashes and the reason."""

    def draw(self, painter: Painter, value: Face) -> None:
        painter.box(painter.area)
        full = painter.area.height() >= _FULL_HEIGHT
        area = painter.area.adjusted(16, 8, -16, -8)
        painter.text(_take(area, 26), value.title, 15, theme.MUTED, bold=True)
        if value.unarmed and not value.blinded:
            why = _take(area, -58 if full else -20)
            words = f"Alert not armed. {value.unarmed}."
            painter.text(why, words, 14, theme.MUTED, CENTRE, wrap=full)
        if full:
            below = _take(area, -100)
        else:
            below = area.adjusted(area.width() * 0.56, 0, 0, 0)
            area.setRight(below.left())
        if value.blinded:
            middle = area.center()
            painter.icon(middle.x(), middle.y(), area.height() * 0.6, "blind", theme.UNARMED)
        else:
            _digits(painter, area, value)
        if value.reading.probability is None:
            _reason(painter, below, value, 24 if full else 17)
        elif full:
            _gauge(painter, _take(below, 44), value)
            _figures(painter, below, value, QRectF(0, 0, below.width() / 2, below.height()))
        else:
            _figures(painter, below, value, QRectF(0, 0, below.width(), below.height() / 2))


def _take(area: QRectF, height: float) -> QRectF:
    """Cut a strip off the top of `area`, or off its bottom if `height` is negative."""
    strip = QRectF(area)
    if height > 0:
        strip.setHeight(height)
        area.setTop(strip.bottom())
    else:
        strip.setTop(area.bottom() + height)
        area.setBottom(strip.top())
    return strip


def _digits(painter: Painter, area: QRectF, face: Face) -> None:
    unit = 0.22 if face.reading.probability is not None else 0
    widest = text_width(face.digits.rjust(2, "0"), 100, bold=True) / 100 + unit
    size = int(min(area.height() * 1.05, area.width() / widest, 230 if unit else 170))
    width = text_width(face.digits, size, bold=True)
    left = area.center().x() - (width + unit * size) / 2
    line = QRectF(left, area.center().y() - size, width + 2, 2 * size)
    painter.text(line, face.digits, size, face.ink, bold=True)
    if unit:
        sign = QRectF(line.right(), area.center().y() + size * 0.14, size * 0.3, size * 0.3)
        painter.text(sign, "%", int(size * 0.2), face.ink, bold=True)


def _reason(painter: Painter, area: QRectF, face: Face, size: int) -> None:
    if face.remark:
        painter.text(_take(area, -36), face.remark, size - 4, theme.MUTED, CENTRE)
    painter.text(area, face.reason, size, align=CENTRE, bold=True, wrap=True)


def _gauge(painter: Painter, area: QRectF, face: Face) -> None:
    """A bar from 0 to 100%: the interval as a band, the probability in it, the limit as a tick."""
    number, y = face.reading, area.top() + 10

    def x(share: float | None) -> float:
        return area.left() + 4 + (share or 0.0) * (area.width() - 8)

    painter.box(QRectF(area.left(), y - 6, area.width(), 12), theme.CONTROL, 6)
    band = QRectF(x(number.low) - 4, y - 6, x(number.high) - x(number.low) + 8, 12)
    painter.box(band, theme.faded(face.ink, 0.45), 6)
    painter.box(QRectF(x(number.probability) - 3, y - 10, 6, 20), face.ink, 3)
    painter.line(QLineF(x(face.limit), y - 9, x(face.limit), y + 11), theme.TEXT, 1.5)
    name = QRectF(x(face.limit) - 30, y + 11, 60, 18)
    painter.text(name, "limit", 12, theme.MUTED, CENTRE)


def _figures(painter: Painter, area: QRectF, face: Face, cell: QRectF) -> None:
    """The interval in the area's first cell, and the recent peak in its last."""
    (highest, age_s), reading = face.peak or (0, 0), face.reading
    interval = f"{percent(reading.low or 0)}\N{EN DASH}{percent(reading.high or 0)} %"
    peak, age = f"{percent(highest)} %", f"Peak, {age_s} s ago" if age_s else "Peak, now"
    first, last = QRectF(cell), QRectF(cell)
    first.moveTopLeft(area.topLeft())
    last.moveBottomRight(area.bottomRight())
    for box, name, text in ((first, "90 % interval", interval), (last, age, peak)):
        painter.text(_take(box, 18), name, 14, theme.MUTED, CENTRE)
        painter.text(box, text, 28 if box.height() > 34 else 21, align=CENTRE, bold=True)


class QualityTile(Canvas[Reading]):
    """Signal quality, as a word and as bars."""

    def draw(self, painter: Painter, value: Reading) -> None:
        area = _small_tile(painter, "SIGNAL QUALITY")
        bars = math.ceil(value.quality * 5 - 0.01)
        word = ("None", "Poor", "Poor", "Fair", "Good", "Good")[bars]
        if value.status is Status.DEGRADED:
            painter.text(_take(area, -16), value.status.reason, 13, theme.MUTED)
        painter.text(area, word, 32, bold=True)
        for bar in range(5):
            height = 8 + 6 * bar
            box = QRectF(area.right() - 65 + 14 * bar, area.center().y() + 14 - height, 9, height)
            painter.box(box, theme.TEXT if bar < bars else theme.LINE, 2)


class PulseTile(Canvas[Reading]):
    """The pulse rate that the probe sees."""

    def draw(self, painter: Painter, value: Reading) -> None:
        area = _small_tile(painter, "PULSE")
        painter.icon(area.right() - 11, area.top() - 13, 22, "heart", theme.BLUE)
        rate = DASHES if value.pulse_bpm is None else f"{value.pulse_bpm:.0f}"
        painter.text(area, rate, 46, theme.BLUE, bold=True)
        painter.text(area.adjusted(0, 20, 0, 0), "/min", 15, theme.MUTED, RIGHT)


def _small_tile(painter: Painter, title: str) -> QRectF:
    painter.box(painter.area)
    area = painter.area.adjusted(16, 8, -16, -8)
    painter.text(_take(area, 26), title, 14, theme.MUTED, bold=True)
    return area
