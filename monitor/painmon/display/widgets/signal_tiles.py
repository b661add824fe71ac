"""The small tiles of the monitoring page: signal quality and pulse."""

import math

from PySide6.QtCore import QRectF

from painmon.display.kit import theme
from painmon.display.kit.canvas import Canvas, Painter, take
from painmon.display.kit.words import DASHES
from painmon.engine.reading import Reading, Status

_GRADES = ("None", "Poor", "Poor", "Fair", "Good", "Good")


class QualityTile(Canvas[Reading]):
    """Signal quality, as a word and as bars."""

    def draw(self, painter: Painter, value: Reading) -> None:
        area = painter.tile("SIGNAL")
        bars = math.ceil(value.quality * 5 - 0.01)
        if value.status is Status.DEGRADED:
            painter.text(take(area, -16), "Channels lost", 13, theme.MUTED)
        painter.text(area, _GRADES[bars], 24, bold=True)
        for bar in range(5):
            height = 6 + 4.5 * bar
            box = QRectF(area.right() - 42 + 9 * bar, area.center().y() + 10 - height, 6, height)
            painter.box(box, theme.TEXT if bar < bars else theme.LINE, 2)


class PulseTile(Canvas[Reading]):
    """The pulse rate that the probe sees."""

    def draw(self, painter: Painter, value: Reading) -> None:
        area = painter.tile("PULSE")
        painter.icon(area.right() - 8, area.top() - 12, 18, "heart", theme.BLUE)
        rate = DASHES if value.pulse_bpm is None else f"{value.pulse_bpm:.0f}"
        painter.text(area, rate, 38, theme.BLUE, bold=True)
