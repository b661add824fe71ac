"""Questions and forms, laid over the page. Unlike dialogs, they never cover or block an alert."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QStackedLayout, QWidget

from painmon.display.kit import theme
from painmon.display.kit.controls import (
    Button,
    Part,
    column,
    grid,
    label,
    panel,
    row,
    shortcut,
    sized,
)

T = TypeVar("T")

_LETTERS_IN_ROW, _MOST_IN_ROW = 108, 4


class Backdrop(QWidget):
    """A part of the window that sheets may cover."""

    def __init__(self, layout: QBoxLayout) -> None:
        super().__init__()
        self._layers: list[QWidget] = [panel(layout, role="")]
        self._stack = QStackedLayout(self)
        self._stack.setStackingMode(QStackedLayout.StackingMode.StackAll)
        self._stack.addWidget(self._layers[0])

    @property
    def covered(self) -> bool:
        """Whether a sheet is open."""
        return len(self._layers) > 1

    def cover(self, sheet: QWidget) -> None:
        """Put a sheet on top, and disable what was there."""
        self._layers[-1].setEnabled(False)
        self._layers.append(sheet)
        self._stack.setCurrentIndex(self._stack.addWidget(sheet))

    def uncover(self, sheet: QWidget) -> None:
        """Take a sheet away."""
        self._layers.remove(sheet)
        self._stack.removeWidget(sheet)
        self._stack.setCurrentWidget(self._layers[-1])
        self._layers[-1].setEnabled(True)


class Sheet(QWidget):
    """Opens on the stage that holds `origin`, and has the keyboard until it is dismissed."""

    def __init__(self, origin: QWidget, title: str, *parts: Part, width: int = 620) -> None:
        super().__init__()
        stage: QWidget | None = origin
        while stage is not None and not isinstance(stage, Backdrop):
            stage = stage.parentWidget()
        assert stage is not None, "Every screen has a stage"
        self._stage = stage
        self.setAccessibleName(title)
        self._focus = stage.window().focusWidget()
        card = panel(column(label(title, "title"), *parts, gap=14, margin=22), "sheet")
        self.setLayout(column(None, row(None, sized(card, width), None), None, gap=0))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        shortcut(self, "Esc", self.dismiss)
        stage.cover(self)
        theme.rescale(self)
        self.setFocus()

    def dismiss(self) -> None:
        """Close the sheet, and give the keyboard back."""
        self._stage.uncover(self)
        if self._focus:
            self._focus.setFocus()
        self.hide()
        self.deleteLater()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.faded(theme.BACKGROUND, 0.6))


def tell(origin: QWidget, title: str, text: str) -> None:
    """Say what went wrong."""
    close = Button("Close", lambda: sheet.dismiss(), "primary")
    sheet: Sheet = Sheet(origin, title, label(text[:900]), row(None, sized(close, 160)), width=760)
    close.setFocus()


def ask(origin: QWidget, title: str, text: str, yes: str, action: Callable[[], object]) -> None:
    """Run `action` only if the user touches the button named `yes`. It is never asked twice."""

    def agree() -> None:
        sheet.dismiss()
        action()

    if any(
        each.isVisible() and each.accessibleName() == title
        for each in origin.window().findChildren(Sheet)
    ):
        return
    cancel = Button("Cancel", lambda: sheet.dismiss())
    buttons = row((cancel, 1), (Button(yes, agree, "primary"), 1))
    sheet: Sheet = Sheet(origin, title, label(text), buttons)
    cancel.setFocus()


def pick(
    origin: QWidget, title: str, options: Mapping[str, T], done: Callable[[T], object]
) -> None:
    """Offer a button for each option. One touch chooses."""

    def choose(value: T) -> None:
        sheet.dismiss()
        done(value)

    buttons = [Button(text, partial(choose, value)) for text, value in options.items()]
    across = min(_LETTERS_IN_ROW // (max(map(len, options)) + 4), _MOST_IN_ROW)
    cancel = sized(Button("Cancel", lambda: sheet.dismiss(), "option"), 160)
    sheet: Sheet = Sheet(origin, title, grid(buttons, across), row(None, cancel), width=1100)
