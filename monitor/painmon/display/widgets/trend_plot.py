"""The trend: probability with its interval, the limit, alerts, gaps and events."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QMarginsF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter

from painmon.display.kit import theme
from painmon.display.kit.canvas import CENTRE, Painter, text_width
from painmon.display.widgets.time_plot import LEFT_MARGIN, RIGHT_MARGIN, TimePlot
from painmon.engine.marks import Mark
from painmon.engine.reading import STATUSES
from painmon.engine.trend import Trend, spells
from painmon.snapshot.chart import event_name
from painmon.snapshot.percent import percent
from painmon.snapshot.snapshot import Snapshot
from painmon_models.arrays import Floats

_BARS_FROM_S = 8
"""Once a column is this long, a response is one column wide and a curve would be a scribble."""
_FLAG_HEIGHT, _MOST_FLAGS = 22, 40


@dataclass(frozen=True)
class Record:
    """What a trend plot draws from."""

    trend: Trend = field(compare=False)
    last_s: int
    """The trend's own, which stands for it in comparisons: readings never change."""
    events: tuple[Mark, ...]
    blinded: bool
    """Signal quality is then drawn in place of the probability."""


def record_of(snapshot: Snapshot, trend: Trend) -> Record:
    return Record(trend, trend.last_s, snapshot.events, snapshot.blinded)


class _Series:
    """Readings in one colour: a curve inside its interval, or bars."""

    def __init__(self, plot: TimePlot[Record]) -> None:
        self.bars = pg.BarGraphItem(x0=[], x1=[], y0=[], y1=[], pen=pg.mkPen(None))
        plot.addItem(self.bars)
        self.curve = plot.add_curve()

    def shade(self, edges_s: Floats, low: Floats, high: Floats, colour: QColor) -> None:
        has = np.isfinite(low + high)
        self.bars.setOpts(
            x0=edges_s[:-1][has], x1=edges_s[1:][has], y0=low[has], y1=high[has], brush=colour
        )


class TrendPlot(TimePlot[Record]):
    """With `flag_rows` of events' names above it. Unless `labelled`, it has only its times."""

    def __init__(self, name: str, flag_rows: int = 2, labelled: bool = True) -> None:
        sides = (LEFT_MARGIN, RIGHT_MARGIN) if labelled else (24, 24)
        super().__init__(name, QMarginsF(sides[0], 10 + _FLAG_HEIGHT * flag_rows, sides[1], 24))
        self._flag_rows, self._labelled = flag_rows, labelled
        self._part = Trend()
        self._bins = self._part.bins(1, 1)
        self._armed, self._unarmed = _Series(self), _Series(self)
        self._limit = self.add_curve()
        self.plotItem.setYRange(0, 1, padding=0)

    def plot_value(self, value: Record) -> None:
        self._part = trend = value.trend.between(self.span.start_s, self.span.end_s + 1)
        self._bins = bins = trend.bins(self.span.length_s, self.columns)
        scale, edges_s = theme.scale_of(self), bins.edges_s
        middles_s = (edges_s[1:] + edges_s[:-1]) / 2
        levels = np.linspace(0, 100, 5 if self.box.height() > 140 else 3)
        ticks = [(level / 100, f"{level:.0f}") for level in levels]
        self.getAxis("left").setTicks([ticks if self._labelled else []])
        highest = bins.highest(trend.quality if value.blinded else trend.probability)
        armed = bins.lowest(trend.armed)
        unarmed_ink = theme.BLUE if value.blinded else theme.UNARMED
        for series, own, ink in (
            (self._armed, armed, theme.TEXT),
            (self._unarmed, ~armed, unarmed_ink),
        ):
            values = np.where(own, highest, np.nan)
            if bins.step_s < _BARS_FROM_S:
                low = np.where(own, bins.lowest(trend.low), np.nan)
                series.shade(edges_s, low, bins.highest(trend.high), theme.faded(ink, 0.18))
                pen = pg.mkPen(ink, width=scale * (2 if self._labelled else 1.3))
                series.curve.setData(middles_s, values, pen=pen, connect="finite")
            else:
                series.shade(edges_s, np.zeros(len(values)), values, QColor(ink).darker(130))
                series.curve.setData([], [])
        if self._labelled:
            # One dash to every six columns: Qt's dashes would start afresh in each short segment.
            drawn = (edges_s[:-1] // bins.step_s % 6 < 4) & bins.highest(trend.valid)
            limit = np.where(drawn, trend.limit[bins.starts], np.nan)
            pen = pg.mkPen(theme.MUTED, width=scale)
            self._limit.setData(middles_s, limit, pen=pen, connect="finite")

    def annotate(self, painter: Painter, value: Record) -> None:
        # Smoothing areas would take most of the frame.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self._gaps(painter)
        self._alerts(painter)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._events(painter, value.events)
        if self._labelled:
            self._name_axis_and_limit(painter, value)

    def _name_axis_and_limit(self, painter: Painter, value: Record) -> None:
        box = self.box
        margin = QRectF(box.right() + 8, box.top(), RIGHT_MARGIN - 12, 20)
        if self._flag_rows:
            painter.text(QRectF(18, box.top() - 30, 24, 18), "%", 13, theme.MUTED, CENTRE)
        if value.blinded:
            margin.moveBottom(box.bottom())
            painter.text(margin, "Signal quality", 13, theme.BLUE)
            return
        if not self._flag_rows:
            painter.text(margin, self.accessibleName(), 13, theme.MUTED, bold=True)
        now_s = self.span.end_s if self.span.cursor_s is None else self.span.cursor_s
        limits = self._part.between(0, now_s + 1).limit
        if len(limits := limits[np.isfinite(limits)]):
            y = box.bottom() - float(limits[-1]) * box.height()
            margin.moveTop(max(y - 10, box.top() + (6 if self._flag_rows else 18)))
            painter.text(margin, f"Limit {percent(limits[-1])} %", 14, theme.MUTED)

    def _column(self, edges: list[float], first: int, end: int) -> QRectF:
        box = self.box
        return QRectF(edges[first], box.top(), max(edges[end] - edges[first], 2), box.height())

    def _gaps(self, painter: Painter) -> None:
        trend, bins, edges = self._part, self._bins, self.xs(self._bins.edges_s)
        painter.setRenderHint(QPainter.RenderHint.NonCosmeticBrushPatterns)
        hatch = QBrush(QColor(theme.LINE), Qt.BrushStyle.BDiagPattern)
        for first, end in spells(bins.mostly(~trend.valid)):
            painter.fillRect(gap := self._column(edges, first, end), hatch)
            why = STATUSES[np.bincount(trend.status[bins.starts[first:end]]).argmax()].reason
            if self._labelled and text_width(max(why.split(), key=len), 13) + 4 < gap.width():
                painter.text(gap, why, 13, theme.MUTED, CENTRE, wrap=True)

    def _alerts(self, painter: Painter) -> None:
        edges = self.xs(self._bins.edges_s)
        for first, end in spells(self._bins.highest(self._part.alert)):
            mark = self._column(edges, first, end)
            painter.fillRect(mark, theme.faded(theme.MEDIUM_PRIORITY, 0.12))
            mark.setHeight(5)
            painter.fillRect(mark, QColor(theme.MEDIUM_PRIORITY))

    def _events(self, painter: Painter, marks: tuple[Mark, ...]) -> None:
        box, span, when = self.box, self.span, attrgetter("onset_s")
        begun = marks[: bisect_right(marks, span.end_s + 1, key=when)]
        for mark in begun:
            end_s = self._part.last_s if mark.ongoing else mark.onset_s + mark.duration_s
            if end_s > max(mark.onset_s, span.start_s):
                left, right = self.xs(np.array([mark.onset_s, end_s]))
                painter.box(QRectF(left, box.top() - 6, right - left, 4), theme.MUTED, 0)
        events = begun[bisect_left(begun, span.start_s, key=when) :]
        places = self.xs(np.array([event.onset_s for event in events]))
        # Newest first, and the user's own before markers, since only some names will fit.
        taken: list[QRectF] = []
        drawn: set[int] = set()
        for event, x in sorted(zip(events, places, strict=True), key=lambda e: e[0].editable)[::-1]:
            if int(x / 3) in drawn:
                continue
            drawn.add(int(x / 3))
            if len(drawn) < _MOST_FLAGS and (flag := self._flag(painter, event, x, taken)):
                painter.line(QLineF(x, flag.bottom(), x, box.bottom()), theme.FAINT)
                taken.append(flag)
            painter.line(QLineF(x, box.top() - 7, x, box.top() + 1), theme.TEXT, 2)

    def _flag(self, painter: Painter, event: Mark, x: float, taken: list[QRectF]) -> QRectF | None:
        name, box = event_name(event), self.box
        width = min(text_width(name, 13) + 14, 190)
        left = min(max(x - width / 2, box.left()), box.right() + 4 - width)
        for row in range(1, self._flag_rows + 1):
            flag = QRectF(left, box.top() - 6 - _FLAG_HEIGHT * row, width, _FLAG_HEIGHT - 2)
            if not any(map(flag.adjusted(-2, 0, 2, 0).intersects, taken)):
                painter.box(flag, theme.LINE, 5)
                painter.text(flag.adjusted(4, 0, -4, 0), name, 13, align=CENTRE)
                return flag
        return None
