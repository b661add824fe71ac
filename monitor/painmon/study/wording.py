"""Numbers as a reader sees them, in sentences and in a report's tables."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

Row = Mapping[str, Any]

_HEADINGS = {
    **{name: name for name in ("d", "p", "r")},
    **{name: name.upper() for name in ("icc", "tfce", "fdr")},
    "low": "95% interval",
    "r2": "R²",
    "channels_without": "Without GSR",
    "channels_with": "With GSR",
    "mean_um": "Mean, µM",
    "extent": "Cluster extent",
    "maximum": "Maximum statistic",
}


def number_text(value: float, decimals: int = 2) -> str:
    """A rounded number, never minus zero."""
    return f"{value:z.{decimals}f}" if math.isfinite(value) else "undefined"


def interval_text(row: Row, key: str) -> str:
    """An estimate with its interval."""
    estimate, low, high = (number_text(row[name]) for name in (key, "low", "high"))
    return f"{estimate} (95% interval {low} to {high})"


def p_text(p: float) -> str:
    """A p value, to three decimals."""
    return "p < 0.001" if p < 0.001 else f"p = {number_text(p, 3)}"


def p_cell(p: float) -> str | None:
    """The same under a table's heading, or None if there is none."""
    return p_text(p).lstrip("p =") if math.isfinite(p) else None


def listed(words: Sequence[str], last: str = "and") -> str:
    """`a, b and c`."""
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def shown_table(rows: Sequence[Row], decimals: int) -> tuple[list[str], list[list[object]]]:
    """A table's headings and cells, with `low` and `high` as one column."""

    def cell(row: Row, key: str) -> object:
        value = row[key]
        if not isinstance(value, float) or not math.isfinite(value):
            return value
        if key.split("_")[-1] == "p":
            return p_cell(value)
        if key == "low":
            return f"{number_text(value, decimals)} to {number_text(row['high'], decimals)}"
        return number_text(value, 2 if key == "d" else decimals)

    keys = [key for key in rows[0] if key != "high"]
    header = [_HEADINGS.get(key, key.replace("_", " ").capitalize()) for key in keys]
    return header, [[cell(row, key) for key in keys] for row in rows]
