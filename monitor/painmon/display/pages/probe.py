"""Fitting the probe."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from painmon.display.kit.controls import Button, column, label, panel, row, sized
from painmon.display.probe_map import Fit, OptodeTable, ProbeMap
from painmon.engine.reading import Status
from painmon.runtime.snapshot import Snapshot

_MOST_NAMED = 3


class ProbePage(QWidget):
    """The forehead map, and which optode to reseat. A replay has no baseline to `take`."""

    def __init__(self, take_baseline: Callable[[], object] | None) -> None:
        super().__init__()
        self._map, self._table = ProbeMap("Forehead map"), OptodeTable("Optodes")
        self._title, self._advice = label(role="title"), label(role="muted")
        words = sized(panel(column(self._title, self._advice, None, gap=4, margin=16)), 470, 124)
        side = column(words, (self._table, 1))
        if take_baseline:
            side.addWidget(Button("Take the baseline", take_baseline, "primary", "Return"))
        self.setLayout(row((self._map, 1), side))

    def present(self, snapshot: Snapshot) -> None:
        """Draw the snapshot."""
        signals, number = snapshot.signals, snapshot.number
        # Old bars would look like a good fit.
        if signals is None or number.status is Status.NO_DATA:
            fit, title, advice = Fit((), ()), "No signal", number.reason
        else:
            fit = Fit(signals.optodes, signals.montage.pairs)
            title, advice = _advice(fit)
        self._map.present(fit)
        self._table.present(fit.optodes)
        self._title.setText(title)
        self._advice.setText(advice)


def _advice(fit: Fit) -> tuple[str, str]:
    loose = sorted((each for each in fit.optodes if each.reseat), key=lambda each: each.grade)
    how = "Part any hair, press flat against the skin, and shade from theatre lights."
    if not loose:
        return "No optode needs reseating", "Keep the probe still, and check the bars below."
    if len(loose) > _MOST_NAMED:
        return f"Reseat {len(loose)} optodes", how
    if len(loose) > 1:
        return f"Reseat {', '.join(each.name for each in loose)}", how
    (optode,) = loose
    where = "in the middle" if optode.side == "middle" else f"on the patient's {optode.side}"
    return f"Reseat {optode.name}, {where}", how
