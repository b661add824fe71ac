"""The trend: probability with its interval, the limit, alerts, gaps and events."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter

from painmon.display.kit import theme
from painmon.display.kit.canvas import CENTRE, RIGHT, Canvas, Painter, text_width
from painmon.display.kit.words import clock, percent, sentence
from painmon.engine.marks import NOTE, Mark
from painmon.engine.reading import STATUSES
from painmon.engine.trend import Bins, Trend, spells, tick_step_s
from painmon_models.arrays import Flags, Floats

_COLUMN_WIDTH = 2
_BARS_FROM_S = 8
"""Once a column is this long, a response is one column wide and a curve would be a scribble."""


@dataclass(frozen=True)
class Stretch:
    """The part of a trend that a plot shows."""

    trend: Trend = field(compare=False)
    last_s: int
    """The trend's own, which stands for it in comparisons: readings never change."""
    start_s: float
    end_s: float
    limit: float
    armed: bool
    """These two hold from the last reading on. Each reading has its own."""
    events: tuple[Mark, ...]
    blinded: bool
    """Signal quality is then drawn in place of the probability."""
    cursor_s: float | None = None


def event_name(event: Mark) -> str:
    """What an event is called on screen."""
    return event.note if event.label == NOTE and event.note else sentence(event.label)


class TrendPlot(Canvas[Stretch]):
    """A trend with its axes and the names of events and gaps."""

    margins = (46, 56, -18, -30)
    labelled = True

    def draw(self, painter: Painter, value: Stretch) -> None:
        painter.box(painter.area)
        box = painter.area.adjusted(*self.margins)
        trend = value.trend.between(value.start_s, value.end_s + 1)
        bins = trend.bins(value.end_s - value.start_s, int(box.width() / _COLUMN_WIDTH))
        plot = _Plot(painter, box, value, self.labelled, trend, bins)
        plot.axes()
        plot.readings()
        plot.events()
        plot.limit()
        plot.cursor()


@dataclass(frozen=True)
class _Plot:
    painter: Painter
    box: QRectF
    stretch: Stretch
    labelled: bool
    trend: Trend
    bins: Bins

    def xs(self, time_s: Floats) -> list[float]:
        shown = self.stretch
        share = np.clip((time_s - shown.start_s) / (shown.end_s - shown.start_s), 0, 1)
        return list((self.box.left() + share * self.box.width()).tolist())

    def ys(self, share: Floats) -> list[float]:
        return list((self.box.bottom() - share * self.box.height()).tolist())

    def upright(self, x: float, above: float = 0) -> QLineF:
        return QLineF(x, self.box.top() - above, x, self.box.bottom())

    def level(self, y: float) -> QLineF:
        return QLineF(self.box.left(), y, self.box.right(), y)

    def axes(self) -> None:
        painter, box, shown = self.painter, self.box, self.stretch
        step_s = tick_step_s(shown.end_s - shown.start_s, box.width() / 76)
        ticks_s = np.arange(math.ceil(shown.start_s / step_s) * step_s, shown.end_s + 1, step_s)
        for time_s, x in zip(ticks_s, self.xs(ticks_s), strict=True):
            painter.line(self.upright(x), theme.CONTROL)
            name = QRectF(min(x, painter.area.right() - 34) - 40, box.bottom() + 4, 80, 18)
            painter.text(name, clock(time_s), 13, theme.MUTED, CENTRE)
        if not self.labelled:
            return
        shares = np.linspace(0, 1, 5 if box.height() > 150 else 3)
        for share, y in zip(shares, self.ys(shares), strict=True):
            painter.line(self.level(y), theme.CONTROL)
            painter.text(
                QRectF(0, y - 9, box.left() - 8, 18), percent(share), 13, theme.MUTED, RIGHT
            )
        unit = "Quality %" if shown.blinded else "%"
        painter.text(QRectF(12, box.top() - 30, 90, 18), unit, 13, theme.MUTED)

    def readings(self) -> None:
        painter, trend, bins = self.painter, self.trend, self.bins
        values = trend.quality if self.stretch.blinded else trend.probability
        # Smoothing areas would take most of the frame, and only lines need it.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self.gaps_and_alerts(bins.mostly(np.isnan(values)))
        draw, armed = (
            self.curve if bins.step_s < _BARS_FROM_S else self.bars,
            bins.lowest(trend.armed),
        )
        for own, ink in ((armed, theme.GREEN), (~armed, theme.UNARMED)):
            if own.any():
                part = np.where(own, bins.highest(values), np.nan)
                draw(part, theme.BLUE if self.stretch.blinded else ink)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def curve(self, values: Floats, ink: str) -> None:
        painter, bins = self.painter, self.bins
        x = self.xs((bins.edges_s[1:] + bins.edges_s[:-1]) / 2)
        y, lows = self.ys(values), bins.lowest(self.trend.low)
        low, high = self.ys(lows), self.ys(bins.highest(self.trend.high))
        painter.fill(theme.faded(ink, 0.2))
        for first, end in spells(np.isfinite(values + lows)):
            top = list(map(QPointF, x[first:end], high[first:end]))
            painter.drawPolygon(top + list(map(QPointF, x[first:end], low[first:end]))[::-1])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.stroke(ink, 2 if self.labelled else 1.3)
        for first, end in spells(np.isfinite(values)):
            if end - first == 1:
                painter.drawPoint(QPointF(x[first], y[first]))
            # Separate segments are several times cheaper to draw than one joined line.
            part, later = slice(first, end), slice(first + 1, end)
            painter.drawLines(list(map(QLineF, x[part], y[part], x[later], y[later])))

    def bars(self, values: Floats, ink: str) -> None:
        edges, tops, bottom = self.xs(self.bins.edges_s), self.ys(values), self.box.bottom()
        self.painter.fill(QColor(ink).darker(140))
        self.painter.drawRects(
            [
                QRectF(left, top, right - left, bottom - top)
                for left, right, top in zip(edges, edges[1:], tops, strict=False)
                if not math.isnan(top)
            ]
        )

    def limit(self) -> None:
        painter, shown = self.painter, self.stretch
        if shown.blinded or not self.labelled:
            return
        limit = np.append(self.trend.limit[self.bins.starts], np.float32(shown.limit))
        armed = np.append(self.bins.lowest(self.trend.armed), shown.armed)
        edges, y = [*self.xs(self.bins.edges_s), self.box.right()], self.ys(limit)
        changes = np.flatnonzero((np.diff(limit) != 0) | np.diff(armed)) + 1
        for first, end in pairwise([0, *changes.tolist(), len(limit)]):
            level = QLineF(edges[first], y[first], edges[end], y[first])
            painter.line(level, theme.TEXT if armed[first] else theme.FAINT, 1.2, True)
            name = QRectF(level.x1() + 6, level.y1() - 10, 84, 20)
            if name.right() < level.x2():
                painter.box(name, theme.CONTROL, 5)
                painter.text(name, f"Limit {percent(limit[first])} %", 13, theme.MUTED, CENTRE)

    def gaps_and_alerts(self, gaps: Flags) -> None:
        painter, box, edges = self.painter, self.box, self.xs(self.bins.edges_s)
        painter.setRenderHint(QPainter.RenderHint.NonCosmeticBrushPatterns)
        hatch = QBrush(QColor(theme.LINE), Qt.BrushStyle.BDiagPattern)
        for first, end in spells(gaps):
            gap = QRectF(edges[first], box.top(), edges[end] - edges[first], box.height())
            painter.fillRect(gap, hatch)
            why = STATUSES[
                np.bincount(self.trend.status[self.bins.starts[first:end]]).argmax()
            ].reason
            if self.labelled and text_width(max(why.split(), key=len), 13) + 4 < gap.width():
                gap.setTop(gap.center().y())
                painter.text(gap, why, 13, theme.MUTED, CENTRE, wrap=True)
        for first, end in spells(self.bins.highest(self.trend.alert)):
            mark = QRectF(edges[first], box.top(), max(edges[end] - edges[first], 2), box.height())
            painter.fillRect(mark, theme.faded(theme.MEDIUM_PRIORITY, 0.12))
            mark.setHeight(5)
            painter.fillRect(mark, QColor(theme.MEDIUM_PRIORITY))

    def events(self) -> None:
        painter, shown, when = self.painter, self.stretch, attrgetter("onset_s")
        first = bisect_left(shown.events, shown.start_s, key=when)
        events = shown.events[first : bisect_right(shown.events, shown.end_s + 1, key=when)]
        places = self.xs(np.array([event.onset_s for event in events]))
        # Newest first, and the user's own before markers, since only some names will fit.
        taken: list[QRectF] = []
        drawn: set[int] = set()
        for event, x in sorted(zip(events, places, strict=True), key=lambda e: e[0].editable)[::-1]:
            if int(x / 3) in drawn:
                continue
            drawn.add(int(x / 3))
            flag = self.flag(event, x, taken) if self.labelled and len(drawn) < 40 else None
            if flag:
                painter.line(self.upright(x, self.box.top() - flag.bottom()), theme.FAINT)
                taken.append(flag)
            painter.line(QLineF(x, self.box.top() - 7, x, self.box.top() + 1), theme.TEXT, 2)

    def flag(self, event: Mark, x: float, taken: list[QRectF]) -> QRectF | None:
        name = event_name(event)
        width = min(text_width(name, 13) + 14, 150)
        left = min(
            max(x - width / 2, self.box.left() + 40 * self.stretch.blinded),
            self.box.right() + 12 - width,
        )
        for above in (28, 50):
            flag = QRectF(left, self.box.top() - above, width, 20)
            if not any(map(flag.adjusted(-2, 0, 2, 0).intersects, taken)):
                self.painter.box(flag, theme.LINE, 5)
                self.painter.text(flag.adjusted(4, 0, -4, 0), name, 13, align=CENTRE)
                return flag
        return None

    def cursor(self) -> None:
        if self.stretch.cursor_s is not None:
            (x,) = self.xs(np.array([self.stretch.cursor_s]))
            self.painter.line(self.upright(x), theme.BLUE, 2)
            if not self.labelled:
                self.painter.box(
                    QRectF(x - 5, self.box.top() - 6, 10, self.box.height() + 10), theme.BLUE, 5
                )
