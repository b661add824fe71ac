"""Tables as spreadsheets save them: the one reader, and a writer whose text stays text."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from painmon_devices import limits
from painmon_devices.errors import InputError

MISSING = "n/a"
_EMPTY = {"", MISSING, "na", "nan", "#n/a", "null", "-"}
_MOST_TITLE_ROWS = 50
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


@dataclass(frozen=True)
class Table:
    """Rows by line number. Column names are in lower case; empty cells are absent from a row."""

    header: tuple[str, ...]
    rows: dict[int, dict[str, str]]
    separator: str
    titles: dict[str, str]
    """Each column's name as it was typed."""

    def numbers(self, name: str) -> dict[int, float]:
        """Return a column's numbers by line, refusing any cell that is not plainly a number."""
        cells = {line: _bare(row[name]) for line, row in self.rows.items() if name in row}
        decimal = self._decimal_mark(name, cells)
        grouping = "," if decimal == "." else "."
        numbers = {}
        for line, cell in cells.items():
            whole, mark, fraction = cell.partition(decimal)
            if _GROUPED[grouping].fullmatch(whole):
                whole = whole.replace(grouping, "")
            plain = f"{whole}.{fraction}" if mark else whole
            if grouping in whole or not _is_number(plain):
                raise InputError(
                    f"line {line} has '{self.rows[line][name]}' under {name}. Write a plain "
                    "number there, with the same decimal mark as the rest of the column."
                )
            numbers[line] = float(plain)
        return numbers

    def text(self, name: str) -> dict[int, str]:
        """Return a column's cells by line, with decimal points if it is a column of numbers."""
        cells = {line: row[name] for line, row in self.rows.items() if name in row}
        is_numeric = all(_NUMBER.fullmatch(_bare(cell)) for cell in cells.values())
        if is_numeric and not all(map(_is_number, cells.values())):
            try:
                return {line: f"{value:.15g}" for line, value in self.numbers(name).items()}
            except InputError:  # such as a list, "1,2,3"
                return cells
        return cells

    def _decimal_mark(self, name: str, cells: dict[int, str]) -> str:
        doubtful = {}
        for line, cell in cells.items():
            if marks := re.findall("[.,]", cell):
                if not _GROUPED[marks[-1]].fullmatch(cell):
                    return str(marks[-1])
                doubtful[line] = marks[-1]
        # Only cells like 1,234 are left. Spreadsheets that save semicolons write decimal commas.
        usual = "," if self.separator == ";" else "."
        for line, mark in doubtful.items():
            if mark != usual:
                raise InputError(
                    f"line {line} has '{cells[line]}' under {name}, where '{mark}' could mark "
                    f"decimals or thousands. Write decimals with '{usual}', and no thousands mark."
                )
        return usual


def read_text(path: Path) -> str:
    """Return the text of a small UTF-8 file."""
    limits.check_file(path, limits.MAX_TEXT_BYTES)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8 (or 'CSV UTF-8').") from None


def column_name(text: str) -> str:
    """Return what all spellings of a column's name share."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def read_table(path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> Table:
    """Read the table below the first row that satisfies `is_header`, whatever its separator.

    `expected` describes that row, for the refusal when there is none.
    """
    lines = list(io.StringIO(read_text(path)))
    try:
        for separator in "\t;,|":
            split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
            for at, line in enumerate(lines[:_MOST_TITLE_ROWS], 1):
                (cells,) = split([line])
                header = [column_name(cell) for cell in cells]
                if is_header(header):
                    # Strict, or one unclosed quote would swallow every row below it.
                    reader = split(lines[at:], strict=True)
                    rows = [(at + reader.line_num, row) for row in reader]
                    return _table(header, cells, rows, separator)
    except csv.Error as error:
        raise InputError(f"it is not a table ({error}). Save it as CSV.") from None
    raise InputError(f"no row names {expected}. Add that header, and save it as CSV or TSV.")


def safe_cell(text: str) -> str:
    """Return text that a spreadsheet will show, not run. `read_table` undoes this."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _is_number(text) else text


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = "\t"
) -> None:
    """Write a table in UTF-8, with every cell safe to open in a spreadsheet."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(safe_cell, header))
        writer.writerows([safe_cell(str(cell)) for cell in row] for row in rows)


def _table(
    header: list[str], typed: list[str], lines: list[tuple[int, list[str]]], separator: str
) -> Table:
    names = tuple(name for name in header if name)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"two columns are called {twice}. Rename one of them.")
    rows = {}
    for line, cells in lines:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"line {line} has more cells than the header. Put quotes around any cell that "
                f"holds a {separator!r}."
            )
        row = {
            name: _unprotected(cell.strip())
            for name, cell in zip(header, cells, strict=False)
            if name and cell.strip().casefold() not in _EMPTY
        }
        if row and next(iter(row.values())).casefold().rstrip(":") not in ("total", "sum"):
            rows[line] = row
    return Table(names, rows, separator, dict(zip(header, map(str.strip, typed), strict=True)))


def _unprotected(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _bare(cell: str) -> str:
    """Undo a spreadsheet's number formats: spaced thousands, and other ways to write a minus."""
    cell = re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", cell).replace("\N{MINUS SIGN}", "-")
    return re.sub(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", cell)


def _is_number(text: str) -> bool:
    try:
        return "_" not in text and math.isfinite(float(text))
    except ValueError:
        return False
