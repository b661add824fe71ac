"""The second trend: a lane for each slow measure and, in a replay, for the anaesthesia record."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QMarginsF, QRectF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame

from painmon.display.kit import theme
from painmon.display.kit.canvas import Painter, text_width
from painmon.display.kit.controls import column, label, row, shortcut, sized
from painmon.display.kit.words import DASHES, figure
from painmon.display.widgets.time_plot import LEFT_MARGIN, RIGHT_MARGIN, Span, TimePlot
from painmon.pipeline.measure import Measure
from painmon.pipeline.trends import TRENDS
from painmon.session.anaesthesia import Track
from painmon.snapshot.snapshot import Snapshot
from painmon_models.arrays import Floats

_INKS = (theme.ORANGE, theme.VIOLET, theme.BLUE)
LANES = len(_INKS)
_ROUND = np.array([1, 2, 5, 10])


@dataclass(frozen=True, eq=False)
class Lane:
    title: str
    unit: str
    time_s: Floats
    values: Floats
    now: float


def _scale(values: Floats) -> tuple[float, float, int]:
    """Round ends that hold the values, and the decimals that they need."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    spread = max(high - low, 0.2 * abs(high)) or 3
    power = 10.0 ** math.floor(math.log10(spread / 3))
    step = power * _ROUND[np.searchsorted(power * _ROUND, spread / 3)]
    bottom = math.floor(low / step) * step
    top = max(math.ceil(high / step) * step, bottom + step)
    return bottom, top, max(-math.floor(math.log10(step)), 0)


class LanePlot(TimePlot[Lane]):
    """One measure on a scale of its own, with its name and present value beside it."""

    def __init__(self, ink: str) -> None:
        super().__init__("Slow trend", QMarginsF(LEFT_MARGIN, 7, RIGHT_MARGIN, 7))
        self._ink, self._curve = ink, self.add_curve()
        self.getAxis("left").setTextPen(theme.faded(ink, 0.7))

    def plot_value(self, value: Lane) -> None:
        bottom, top, decimals = _scale(value.values)
        self.plotItem.setYRange(bottom, top, padding=0.04)
        ends = (bottom, top) if np.isfinite(value.values).any() else ()
        self.getAxis("left").setTicks([[(end, figure(end, decimals)) for end in ends]])
        pen = pg.mkPen(self._ink, width=1.3 * theme.scale_of(self))
        self._curve.setData(value.time_s, value.values, pen=pen, connect="finite")

    def annotate(self, painter: Painter, value: Lane) -> None:
        side = QRectF(self.box.right() + 8, self.box.center().y() - 19, RIGHT_MARGIN - 10, 16)
        painter.text(side, value.title, 12, theme.MUTED)
        side.setRect(side.left(), side.bottom(), side.width(), 22)
        decimals = 0 if value.now % 1 == 0 or abs(value.now) >= 10 else 2
        now = DASHES if math.isnan(value.now) else figure(value.now, decimals)
        painter.text(side, now, 19, self._ink, bold=True)
        side.adjust(text_width(now, 19, bold=True) + 4, 4, 0, 0)
        painter.text(side, value.unit, 12, theme.MUTED)


class _Moment(NamedTuple):
    span: Span
    last_s: int
    reading_s: float
    page: int


class SlowTrends(QFrame):
    """Three lanes at a time. The record's are never on a page with the monitor's own."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self._title = label(role="heading")
        self.lanes = [LanePlot(ink) for ink in _INKS]
        self._more = label(role="heading")
        self._more.setWordWrap(False)
        heading = row(sized(label(), 12), (self._title, 1), sized(self._more, 170), gap=0)
        self.setLayout(column(heading, *((lane, 1) for lane in self.lanes), gap=0, margin=4))
        for lane in self.lanes:
            lane.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setAccessibleName("Slow trends")
        shortcut(self, "L", self._turn)
        self._page, self._drawn = 0, _Moment(Span(0, 0), 0, 0, 0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._turn()

    def _turn(self) -> None:
        self._page += 1

    def present(self, snapshot: Snapshot, span: Span) -> None:
        """Draw the snapshot, or hide if it has nothing to draw."""
        moment = _Moment(span, snapshot.trend.last_s, snapshot.reading.time_s, self._page)
        measures = [each for each in TRENDS if each.shown_blinded or not snapshot.blinded]
        tracks = snapshot.playback.tracks if snapshot.playback else ()
        pages: list[list[Measure] | tuple[Track, ...]] = [
            *(tracks[first : first + LANES] for first in range(0, len(tracks), LANES)),
            *(measures[first : first + LANES] for first in range(0, len(measures), LANES)),
        ]
        self.setVisible(bool(pages))
        if moment == self._drawn or not pages:
            return
        self._drawn, page = moment, pages[self._page % len(pages)]
        more = f"{self._page % len(pages) + 1} of {len(pages)}. Touch for more"
        self._more.setText(more if len(pages) > 1 else "")
        if isinstance(page, tuple):
            self._title.setText("ANAESTHESIA RECORD")
            time_s = np.linspace(span.start_s, span.end_s, self.lanes[0].columns)
            now_s = snapshot.time_s
            lanes = [Lane(t.name, t.unit, time_s, t.at(time_s), float(t.at(now_s))) for t in page]
        else:
            scalp = snapshot.signals and not any(p.is_short for p in snapshot.signals.montage.pairs)
            self._title.setText("EXPLORATORY TRENDS" + ", SCALP INCLUDED" * bool(scalp))
            lanes = self._measured(snapshot, span, page)
        for index, plot in enumerate(self.lanes):
            plot.setVisible(index < len(lanes))
            if index < len(lanes):
                plot.present(span, lanes[index])

    def _measured(self, snapshot: Snapshot, span: Span, measures: list[Measure]) -> list[Lane]:
        """Each column's mean. These are slow, so no peak is lost by it."""
        part = snapshot.trend.between(span.start_s, span.end_s + 1)
        bins = part.bins(span.length_s, self.lanes[0].columns // 2)
        time_s, lanes = (bins.edges_s[1:] + bins.edges_s[:-1]) / 2, []
        for measure in measures:
            values, now = getattr(part, measure.name), getattr(snapshot.reading, measure.name)
            known = np.isfinite(values)
            totals = np.add.reduceat(np.where(known, values, 0), bins.starts)
            counts = np.add.reduceat(known, bins.starts)
            means = totals / np.where(counts, counts, np.nan)
            now = math.nan if now is None else now
            lanes.append(Lane(measure.title, measure.unit, time_s, means, now))
        return lanes
