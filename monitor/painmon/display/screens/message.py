"""Screens that only say something: a wait, the end of a case, or a recovery."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices

from painmon.display.kit.background import in_background
from painmon.display.kit.controls import Button, column, label, panel, row, sized
from painmon.display.kit.sheet import tell
from painmon.display.kit.words import clock
from painmon.display.refusals import error_words, plain
from painmon.display.widgets.header import heading_of
from painmon.display.window import Screen

if TYPE_CHECKING:
    from painmon.snapshot.snapshot import Snapshot

_OPEN_REPORT = "Open the report"


class WaitScreen(Screen):
    """Says what is being waited for, and repeats the log, which tells of compiling."""

    def __init__(self, title: str) -> None:
        super().__init__()
        detail = label(role="muted", centred=True)
        self.lay_out(panel(column(None, label(title, "hero", True), detail, None, gap=16)))
        self._log = _LastLine()
        logging.getLogger("painmon").addHandler(self._log)
        timer = QTimer(self, interval=200)
        timer.timeout.connect(lambda: detail.setText(self._log.line))
        timer.start()

    def leave(self) -> None:
        logging.getLogger("painmon").removeHandler(self._log)


class _LastLine(logging.Handler):
    line = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.line = plain(record.getMessage())


class ReportButton(Button):
    """Writes a report in the background, opens it in the browser, and says where it is."""

    def __init__(
        self,
        writer: Callable[[], Callable[[], Path]],
        say: Callable[[str], object],
        role: str = "",
    ) -> None:
        """`writer` gives the work at each touch, since the chosen case may change meanwhile."""
        super().__init__(_OPEN_REPORT, lambda: self._write(writer()), role)
        self._say = say

    def _write(self, work: Callable[[], Path]) -> None:
        self.setEnabled(False)
        self.setText("Writing the report\N{HORIZONTAL ELLIPSIS}")
        in_background(self, work, self._open, self._refuse)

    def _open(self, path: Path) -> None:
        self._ready()
        self._say(f"The report is saved as {path}")
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            tell(self, "No web browser was found", f"Open {path} on another computer.")

    def _refuse(self, error: Exception) -> None:
        self._ready()
        tell(self, "The report could not be written", error_words(error))

    def _ready(self) -> None:
        self.setEnabled(True)
        self.setText(_OPEN_REPORT)


class RecoveredScreen(Screen):
    """What was kept and lost of a damaged session, and where it is now."""

    def __init__(
        self,
        path: Path,
        summary: str,
        review: Callable[[Path], object],
        leave: Callable[[], object],
    ) -> None:
        super().__init__()
        first = Button("Review the case", lambda: review(path), "primary")
        buttons = row((first, 1), (Button("Start page", leave), 1))
        words = label(plain(summary), "lead"), label(f"Saved as {path}", "muted")
        card = panel(column(label("Recovered", "hero"), *words, buttons, gap=20, margin=36))
        self.lay_out(column(None, row(None, sized(card, 860), None), None))
        self.setFocusProxy(first)


class EndScreen(Screen):
    """Where the case was saved, and its report. A blinded case offers nothing that unblinds it."""

    def __init__(
        self,
        last: Snapshot,
        moved: str,
        write_report: Callable[[], Path],
        review: Callable[[Path], object],
        next_case: Callable[[], object],
    ) -> None:
        super().__init__()
        session = last.session
        self._where = label(f"Saved as {session}" if session else "Nothing was recorded.", "muted")
        if moved:
            self._where = label(moved, "lead")
        buttons = row((Button("Next case", next_case), 1))
        summary = f"{clock(last.time_s)} monitored. Events: {len(last.events)}."
        if last.blinded:
            summary += " This case is blinded, so its report and replay are not offered here."
        elif session:
            buttons.insertWidget(0, Button("Review the case", lambda: review(session)), 1)
            report = ReportButton(lambda: write_report, self._where.setText, "primary")
            buttons.insertWidget(0, report, 1)
            self.setFocusProxy(report)
        title = label(f"Case {last.case_code} has ended", "hero")
        card = panel(column(title, label(summary, "lead"), self._where, buttons, gap=20, margin=36))
        self.lay_out(column(None, row(None, sized(card, 860), None), None))
        self.header.present(heading_of(last)._replace(times=""))
