"""Drawing by hand, in design pixels."""

from functools import cache
from typing import Generic, Self, TypeVar

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetricsF, QPainter, QPaintEvent, QPen, QTextOption
from PySide6.QtWidgets import QWidget

from painmon.display.kit import theme
from painmon.display.kit.icons import icon

S = TypeVar("S")
Colour = str | QColor

LEFT, CENTRE, RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (
        Qt.AlignmentFlag.AlignLeft,
        Qt.AlignmentFlag.AlignHCenter,
        Qt.AlignmentFlag.AlignRight,
    )
)


@cache
def _metrics(size: int, bold: bool) -> QFontMetricsF:
    return QFontMetricsF(theme.font(size, bold))


def text_width(text: str, size: int, bold: bool = False) -> float:
    """How wide `Painter.text` draws this."""
    return _metrics(size, bold).horizontalAdvance(text)


def take(area: QRectF, height: float) -> QRectF:
    """Cut a strip off the top of `area`, or off its bottom if `height` is negative."""
    strip = QRectF(area)
    if height > 0:
        strip.setHeight(height)
        area.setTop(strip.bottom())
    else:
        strip.setTop(area.bottom() + height)
        area.setBottom(strip.top())
    return strip


class Painter(QPainter):
    """A painter for one widget, whose whole area is `area`."""

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        scale = theme.scale_of(widget)
        self.scale(scale, scale)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.area = QRectF(0, 0, widget.width() / scale, widget.height() / scale)

    def __enter__(self) -> Self:
        return self

    def text(
        self,
        box: QRectF,
        text: str,
        size: int,
        colour: Colour = theme.TEXT,
        align: Qt.AlignmentFlag = LEFT,
        bold: bool = False,
        wrap: bool = False,
    ) -> None:
        """Plain text: wrapped, or one line that is cut short if it does not fit."""
        self.setFont(theme.font(size, bold))
        self.setPen(QColor(colour))
        option = QTextOption(align)
        if not wrap:
            option.setWrapMode(QTextOption.WrapMode.NoWrap)
            line = " ".join(text.splitlines())
            text = _metrics(size, bold).elidedText(line, Qt.TextElideMode.ElideRight, box.width())
        self.drawText(box, text, option)

    def stroke(self, colour: Colour, width: float = 1, dashed: bool = False) -> None:
        """Draw outlines from now on."""
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        self.setPen(QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap))
        self.setBrush(Qt.BrushStyle.NoBrush)

    def fill(self, colour: Colour) -> None:
        """Draw solid shapes from now on."""
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(QBrush(QColor(colour)))

    def box(self, box: QRectF, colour: Colour = theme.PANEL, radius: float = 10) -> None:
        """A solid box with round corners."""
        self.fill(colour)
        self.drawRoundedRect(box, radius, radius)

    def tile(self, title: str) -> QRectF:
        """Make the whole widget a titled tile, and return the room that is left in it."""
        self.box(self.area)
        room = self.area.adjusted(16, 6, -16, -8)
        self.text(take(room, 24), title, 13, theme.MUTED, bold=True)
        return room

    def line(self, line: QLineF, colour: Colour, width: float = 1, dashed: bool = False) -> None:
        """A straight line."""
        self.stroke(colour, width, dashed)
        self.drawLine(line)

    def icon(self, x: float, y: float, size: float, name: str, colour: str = theme.TEXT) -> None:
        """An icon, centred on x, y."""
        icon(name, colour).render(self, QRectF(x - size / 2, y - size / 2, size, size))


class Canvas(QWidget, Generic[S]):
    """A widget that draws one value, and is repainted only when that value changes."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.shown: S | None = None

    def present(self, value: S) -> None:
        """Draw this value from now on."""
        if value != self.shown:
            self.shown = value
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.shown is not None:
            with Painter(self) as painter:
                self.draw(painter, self.shown)

    def draw(self, painter: Painter, value: S) -> None:
        """Paint `value` over `painter.area`."""
        raise NotImplementedError
