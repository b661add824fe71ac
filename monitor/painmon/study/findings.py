"""What an analysis found, written once as a report, as JSON and as CSV."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from painmon.cohorts.parallel import Progress, silent
from painmon.output.page import Csv, Page, write_report
from painmon.study import figures
from painmon.study.table import MissingError, Study
from painmon.study.wording import Row, shown_table

_SMALL_COHORT = 20


class Findings:
    """Collects an analysis's parts. The page is drawn last, so that its conclusions come first."""

    def __init__(self, analysis: str, title: str, study: Study, progress: Progress = silent):
        self.analysis, self.title, self.study, self.progress = analysis, title, study, progress
        self.simulated = study.simulated or bool(study.second and study.second.simulated)
        self.conclusions: list[str] = []
        self._lacking: dict[str, list[str]] = {}
        self.notes = list(study.notes)
        if study.second:
            self.notes += [f"Second cohort. {note}" for note in study.second.notes]
        self.tables: dict[str, Sequence[Row]] = {}
        self._files: dict[str, Csv] = {}
        self.data("trials", study.trial_rows())
        self._blocks: list[Callable[[Page], None]] = []
        if len(study.codes) < _SMALL_COHORT:
            self.notes.append(
                f"This cohort of {len(study.codes)} is too small for firm results: "
                "finding nothing here does not show that there is nothing."
            )

    @contextmanager
    def part(self, title: str) -> Iterator[None]:
        """A section. If it raises `MissingError`, the report says so and the next part goes on."""
        self.progress(title, 0, 1)
        start = len(self._blocks)
        try:
            yield
        except MissingError as lack:
            self.lacks(title, str(lack))
        if len(self._blocks) > start:
            self._blocks.insert(start, lambda page: page.section(title))
        self.progress(title, 1, 1)

    def lacks(self, title: str, reason: str) -> None:
        """Record what could not be done, and why."""
        self._lacking.setdefault(reason, []).append(title)

    @property
    def missing(self) -> list[str]:
        """A line for each reason that something was not done."""
        return [
            f"Not done ({'; '.join(titles)}): {reason}." for reason, titles in self._lacking.items()
        ]

    def conclude(self, text: str) -> None:
        """Add a result, in plain words, to the top of the report."""
        self.conclusions.append(f"Simulated: {text}" if self.simulated else text)

    def explain(self, text: str) -> None:
        """Add a paragraph to the current section."""
        self._blocks.append(lambda page: page.paragraph(text))

    def figure(self, caption: str, drawing: figures.Drawing) -> None:
        """Add a figure to the current section."""
        self._blocks.append(partial(_draw, caption=caption, drawing=drawing))

    def show(self, rows: Sequence[Row], caption: str, decimals: int = 2) -> None:
        """Add a table to the current section."""
        if rows:
            header, cells = shown_table(rows, decimals)
            self._blocks.append(lambda page: page.table(header, cells, caption))

    def table(self, name: str, rows: Sequence[Row], caption: str = "", decimals: int = 2) -> None:
        """Put a table in results.json and in `name`.csv and, if it has a caption, in the report."""
        self.tables[name] = rows
        self.data(name, rows)
        if caption:
            self.show(rows, caption, decimals)

    def data(self, name: str, rows: Iterable[Row]) -> None:
        """Put a table that is too long for results.json in `name`.csv alone."""
        rest = iter(rows)
        if first := next(rest, None):
            cells = ([_cell(value) for value in row.values()] for row in chain([first], rest))
            self._files[name] = list(first), cells

    def write(self, folder: Path) -> None:
        """Write report.html, results.json and the CSV files."""
        self.progress("Writing the report", 0, 1)
        study = self.study
        results = {
            "analysis": self.analysis,
            "simulated": self.simulated,
            "seed": study.settings.seed,
            "patients": len(study.codes),
            "channels": study.layout.names,
            "columns": study.used_columns,
            "conclusions": self.conclusions,
            "missing": self.missing,
            "notes": self.notes,
            "files": [f"{name}.csv" for name in self._files],
            "tables": self.tables,
        }
        write_report(folder, self._page(), results, self._files)

    def _page(self) -> Page:
        study, trials = self.study, self.study.trials
        page = Page(self.title, f"Folder: {study.name}", self.simulated)
        page.headlines(
            {
                "Patients": len(study.codes),
                "Runs": len(study.runs.name),
                "Noxious trials": int(trials.pain.sum()),
                "Other trials": int((~trials.pain).sum()),
                "Channels": len(study.layout.pairs),
            }
        )
        lines = self.conclusions or ["None: see what is missing, below."]
        page.conclusions(lines, [*self.missing, *self.notes])
        for block in self._blocks:
            block(page)
        page.section("Cohort")
        facts = {"Noxious labels": ", ".join(np.unique(trials.condition[trials.pain])) or "none"}
        facts |= {f"{option.capitalize()} column": n for option, n in study.used_columns.items()}
        if study.runs.drug.any():
            facts["Runs under the analgesic"] = f"{study.runs.drug.sum()}, used only where stated"
        page.facts(facts | {"Seed": study.settings.seed})
        caption = "The channels, with the patient's left on the left. Sources are red."
        _draw(page, caption, figures.key(study.layout))
        return page


def _draw(page: Page, caption: str, drawing: figures.Drawing) -> None:
    with page.figure(caption, drawing.height_in) as figure:
        drawing.draw(figure)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}" if math.isfinite(value) else ""
    return "" if value is None else value
