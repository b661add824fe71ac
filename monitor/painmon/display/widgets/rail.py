"""The column of page buttons beside a case."""

from collections.abc import Callable

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QSizePolicy

from painmon.display.kit import theme
from painmon.display.kit.canvas import CENTRE, Painter
from painmon.display.kit.controls import Button, sized


class RailButton(Button):
    """An icon over a name. It is down while its page is showing."""

    def __init__(self, name: str, icon: str, action: Callable[[], object], key: str) -> None:
        super().__init__(name, action, key=key)
        self._icon = icon
        sized(self, 96).setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)

    def paintEvent(self, event: QPaintEvent) -> None:
        with Painter(self) as painter:
            area, middle = painter.area, painter.area.center()
            down = self.isChecked() or self.isDown()
            painter.box(area, theme.PRIMARY if down else theme.PANEL)
            if self.hasFocus():
                painter.stroke(theme.TEXT, 2)
                painter.drawRoundedRect(area.adjusted(1, 1, -1, -1), 9, 9)
            ink = theme.TEXT if down else theme.MUTED
            painter.icon(middle.x(), middle.y() - 11, 27, self._icon, ink)
            name = QRectF(0, middle.y() + 7, area.width(), 20)
            painter.text(name, self.text(), 14, ink, CENTRE, bold=True)
