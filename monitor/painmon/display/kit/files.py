"""Choosing a file with a finger. The system's dialogs are made for a mouse."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDir
from PySide6.QtWidgets import QWidget

from painmon.display.kit.background import in_background
from painmon.display.kit.controls import Button, Picker, row, sized
from painmon.display.kit.keyboard import text_field, with_keyboard
from painmon.display.kit.sheet import Sheet

Entries = list[tuple[str, Path]]

_LONGEST_PATH = 4096


def _entries(path: Path) -> Entries | None:
    """A folder's folders, then its files, each by name. None for a file."""
    if path.is_file():
        return None
    found = sorted((each.is_file(), each.name.casefold(), each) for each in path.iterdir())
    entries = [
        (each.name if is_file else each.name + os.sep, each)
        for is_file, name, each in found
        if not name.startswith(".") and ".painmon-" not in name  # a session's log and lock
    ]
    drives = [Path(drive.path()) for drive in QDir.drives()] if path.parent == path else []
    return [(str(drive), drive) for drive in drives if drive != path] + entries


class FileChooser(Sheet):
    """Touching a folder opens it, and touching a file chooses it. A path may be typed too."""

    def __init__(
        self,
        origin: QWidget,
        title: str,
        cases: Path,
        chosen: Callable[[Path], object],
        of_folder: bool = False,
    ) -> None:
        """A chooser `of_folder` lists no files, and has a button that chooses the open folder."""
        field, listing = text_field("Path"), Picker[Path]("Files")
        field.setMaxLength(_LONGEST_PATH)
        text, action = ("Save here", self._choose) if of_folder else ("Open", self._visit)
        typed = Button(text, lambda: action(Path(field.text().strip('" ')).absolute()), "primary")
        buttons = row(
            (Button("Up", lambda: self._visit(self._path.parent)), 1),
            (Button("Cases", lambda: self._visit(cases)), 1),
            (Button("Home folder", lambda: self._visit(Path.home())), 1),
            (Button("Cancel", lambda: self.dismiss()), 1),
            (typed, 1),
        )
        parts = (with_keyboard(field), sized(listing, height=400), buttons)
        super().__init__(origin, title, *parts, width=960)
        self._field, self._listing, self._chosen = field, listing, chosen
        self._of_folder = of_folder
        field.returnPressed.connect(typed.click)
        listing.clicked.connect(self._open_selected)
        listing.activated.connect(self._open_selected)
        listing.setFocus()
        self._visit(cases if cases.is_dir() and not of_folder else Path.home())

    def _open_selected(self) -> None:
        if self._listing.value:
            self._visit(self._listing.value)

    def _visit(self, path: Path) -> None:
        self._path = path = path.absolute()
        self._field.setText(str(path))
        self._listing.fill([], "Reading the folder")
        in_background(self, partial(_entries, path), partial(self._show, path), self._refuse)

    def _show(self, path: Path, entries: Entries | None) -> None:
        if path != self._path:  # A slow folder has answered after the user moved on.
            return
        if entries is None:
            self._choose(path)
        elif self._of_folder:
            folders = [entry for entry in entries if entry[0].endswith(os.sep)]
            self._listing.fill(folders, "There are no folders in this one")
        else:
            self._listing.fill(entries, "This folder is empty")

    def _choose(self, path: Path) -> None:
        self.dismiss()
        self._chosen(path)

    def _refuse(self, error: Exception) -> None:
        why = error.strerror if isinstance(error, OSError) else error
        self._listing.fill([], f"This cannot be opened: {why}")
