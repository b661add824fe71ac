"""Axes over a stretch of a case. Plots that are stacked share their margins, and so line up."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QMarginsF, QRectF, Qt
from PySide6.QtGui import QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from painmon.display.kit import theme
from painmon.display.kit.canvas import Painter
from painmon.display.kit.words import time_of_day
from painmon.engine.trend import tick_step_s
from painmon_models.arrays import Floats

S = TypeVar("S")

LEFT_MARGIN, RIGHT_MARGIN = 46, 104
_COLUMN_WIDTH = 2
_TICK_ROOM = 76


class Span(NamedTuple):
    """From when to when, in case time."""

    start_s: float
    end_s: float
    zero_at: float | None = None
    """The Unix time of case time 0. With it, ticks are clock times."""
    cursor_s: float | None = None

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def ticks(self, most: float) -> list[tuple[float, str]]:
        """Round times, and their names."""
        step_s = tick_step_s(self.length_s, most)
        past_s = ((self.zero_at or 0) + self.start_s) % step_s
        times_s = np.arange(self.start_s + (step_s - past_s) % step_s, self.end_s + 0.5, step_s)
        return [(at_s, time_of_day(at_s + 0.01, self.zero_at, step_s < 60)) for at_s in times_s]


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def boundingRect(self) -> QRectF:
        """With a grid, pyqtgraph leaves no room for the figures at an axis's very ends."""
        return QRectF(super().boundingRect()).adjusted(-100, -40, 100, 40)


class TimePlot(pg.PlotWidget, Generic[S]):  # type: ignore[misc]
    """Shows one value. pyqtgraph draws its axes and curves, and `annotate` writes over them."""

    def __init__(self, name: str, margins: QMarginsF) -> None:
        axes = {side: _Axis(side) for side in ("left", "bottom")}
        super().__init__(background=theme.PANEL, enableMenu=False, axisItems=axes)
        self.setAccessibleName(name)
        self.shown: S | None = None
        self.span, self._margins = Span(0, 1), margins
        self.setInteractive(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.plotItem.hideButtons()
        self.plotItem.disableAutoRange()
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.CONTROL)
            axis.setTextPen(theme.MUTED)
            axis.setStyle(tickAlpha=255)
            axis.enableAutoSIPrefix(False)
            axis.setZValue(-1000)
        self.getAxis("bottom").setStyle(showValues=margins.bottom() >= 20)
        self.plotItem.showGrid(x=True, y=True, alpha=1)

    @property
    def box(self) -> QRectF:
        """What the axes enclose, in design pixels."""
        scale = theme.scale_of(self)
        whole = QRectF(0, 0, self.width() / scale, self.height() / scale)
        return whole.marginsRemoved(self._margins)

    @property
    def columns(self) -> int:
        """How many values it has room for."""
        return max(math.floor(self.box.width() / _COLUMN_WIDTH), 1)

    def xs(self, time_s: Floats) -> list[float]:
        """Where these times are, in design pixels."""
        share, box = np.clip((time_s - self.span.start_s) / self.span.length_s, 0, 1), self.box
        return list((box.left() + share * box.width()).tolist())

    def add_curve(self) -> pg.PlotCurveItem:
        """A curve that NaN breaks. Make each only once: new ones leak."""
        curve = pg.PlotCurveItem(antialias=True, connect="finite")
        curve.setSegmentedLineMode("on")  # Ten times cheaper than one wide, joined line.
        self.addItem(curve)
        return curve

    def present(self, span: Span, value: S) -> None:
        """Show this value from now on."""
        if (span, value) != (self.span, self.shown):
            self.span, self.shown = span, value
            self._refresh()

    def plot_value(self, value: S) -> None:
        """Fill the curves."""
        raise NotImplementedError

    def annotate(self, painter: Painter, value: S) -> None:
        """Draw what is not a curve."""
        raise NotImplementedError

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is None:  # pyqtgraph's own call, while the widget is being made
            return
        scale = theme.scale_of(self)
        margins, tick_font = self._margins * scale, theme.font(round(13 * scale))
        self.plotItem.layout.setContentsMargins(0, margins.top(), margins.right(), 0)
        self.getAxis("left").setWidth(margins.left())
        self.getAxis("bottom").setHeight(margins.bottom())
        for side in ("left", "bottom"):
            self.getAxis(side).setStyle(tickFont=tick_font, tickTextOffset=round(6 * scale))
        self._refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.shown is not None:
            with Painter(self.viewport()) as painter:
                self.annotate(painter, self.shown)
                if self.span.cursor_s is not None:
                    (x,), box = self.xs(np.array([self.span.cursor_s])), self.box
                    painter.box(QRectF(x - 1, box.top() - 4, 2, box.height() + 8), theme.BLUE, 0)

    def _refresh(self) -> None:
        if self.shown is not None:
            self.plotItem.setXRange(self.span.start_s, self.span.end_s, padding=0)
            self.getAxis("bottom").setTicks([self.span.ticks(self.box.width() / _TICK_ROOM)])
            self.plot_value(self.shown)
            # Left to the paint itself, this would ask for a second one.
            self.scene().prepareForPaint()
            self.scene().update()
