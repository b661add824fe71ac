"""Charting a drug: which, how much, and whether as a bolus or an infusion."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QWidget

from painmon.display.kit.controls import Button, Picker, column, grid, label, row, sized
from painmon.display.kit.keyboard import text_field, type_text
from painmon.display.kit.sheet import Sheet, pick
from painmon.display.kit.words import DOT, sentence
from painmon.engine.marks import Mark, infusions
from painmon.snapshot.chart import DRUGS, UNITS, dose_words
from painmon.snapshot.snapshot import Snapshot

_DOSE = r"[0-9]{0,5}(\.[0-9]{0,3})?"


class DrugForm(Sheet):
    """Fills in a mark's drug, dose and unit. Running infusions are listed first."""

    def __init__(
        self, origin: QWidget, snapshot: Snapshot, mark: Mark, done: Callable[[Mark], object]
    ) -> None:
        drugs, dose = Picker[str]("Drugs"), text_field("Dose", hint="Dose")
        dose.setValidator(QRegularExpressionValidator(QRegularExpression(_DOSE), dose))
        keys = [Button(key, partial(dose.insert, key), "key") for key in "123456789.0"]
        keys.append(Button("Delete", dose.backspace))
        for key in keys:
            key.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        unit, meaning = Button("", lambda: self._ask_unit()), label(role="muted")
        unit.setAccessibleName("Unit")
        enter = Button("Chart it", lambda: self._finish(), "primary")
        other = Button("Another drug\N{HORIZONTAL ELLIPSIS}", lambda: self._ask_drug())
        buttons = row((Button("Cancel", lambda: self.dismiss()), 1), (enter, 1))
        form = column(row((dose, 1), sized(unit, 170)), meaning, grid(keys, 3, gap=5), buttons)
        listing = column((sized(drugs, 400), 1), other)
        super().__init__(origin, "Drug", row(listing, (form, 1), gap=22), width=900)
        self._draft, self._done = mark, done
        self._drugs, self._dose, self._unit, self._meaning = drugs, dose, unit, meaning
        self._enter = enter
        self._running = {each.drug: each for each in infusions(snapshot.events) if each.drug}
        running_units = {name: each.unit for name, each in self._running.items()}
        self._units = {**running_units, **(snapshot.protocol.drugs or DRUGS), **running_units}
        self._list(mark.drug, mark.unit)
        dose.setText("" if mark.dose is None else f"{mark.dose:g}")
        drugs.currentRowChanged.connect(self._choose)
        dose.returnPressed.connect(enter.click)
        dose.setFocus()

    def _list(self, drug: str, unit: str) -> None:
        if drug:
            self._units[drug] = unit or self._units.get(drug, "mg")
        rates = {name: f"{DOT}at {dose_words(each)}" for name, each in self._running.items()}
        self._drugs.fill([(sentence(name) + rates.get(name, ""), name) for name in self._units])
        if drug:
            self._drugs.setCurrentRow(list(self._units).index(drug))
        self._show(drug, self._units.get(drug, ""))

    def _choose(self, index: int) -> None:
        if index >= 0:
            self._show(*list(self._units.items())[index])
            self._dose.setFocus()

    def _show(self, drug: str, unit: str) -> None:
        self._draft = replace(self._draft, drug=drug, unit=unit)
        self._unit.setText(unit or "Unit")
        rate = "An infusion, at this rate from now on. 0 stops it."
        given = rate if self._draft.is_infusion else "A bolus. For an infusion, change the unit."
        self._meaning.setText(given if drug else "Choose the drug.")
        self._enter.setEnabled(bool(drug))
        self._unit.setEnabled(bool(drug))

    def _ask_unit(self) -> None:
        units = {unit: unit for unit in (*UNITS, self._units[self._draft.drug])}
        pick(self, "Unit", units, lambda unit: self._show(self._draft.drug, unit))

    def _ask_drug(self) -> None:
        type_text(self, "Name of the drug", lambda name: self._list(name.lower(), ""))

    def _finish(self) -> None:
        text = self._dose.text()
        self.dismiss()
        self._done(replace(self._draft, dose=float(text) if re.search("[0-9]", text) else None))
