"""The alert limit, withholding times, and the screen and its keys."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame, QWidget

from painmon.display.kit.controls import Button, Part, Stepper, column, label, panel, row, sized
from painmon.display.kit.words import percent, sentence
from painmon.display.window import toggle_full_screen
from painmon.engine.controls import SetLimit
from painmon.engine.marks import WITHHOLD_S
from painmon.live.commands import ChangeWithholding
from painmon.live.runner import LiveCase
from painmon.snapshot.snapshot import Snapshot

_LIMIT_STEP = 5
_KEYS = {
    "A": "Acknowledge",
    "P": "Pause or resume audio",
    "1 to 6": "Mark an event",
    "N, E": "Note, edit events",
    "T": "Length of the trend",
    "F1 to F7": "Pages",
    "F11": "Full screen",
}


class SettingsPage(QWidget):
    """Changes last for this case only."""

    def __init__(self, case: LiveCase, test_sound: Callable[[], object]) -> None:
        super().__init__()

        def move_limit(step: int) -> None:
            steps = round(100 * case.snapshot().limit) / _LIMIT_STEP
            to = _LIMIT_STEP * (math.floor(steps) + 1 if step > 0 else math.ceil(steps) - 1)
            if 0 < to < 100:
                case.send(SetLimit(to / 100))

        def move_time(kind: str, step: int) -> None:
            case.send(ChangeWithholding(kind, 60 * step))

        def section(title: str, *parts: Part) -> QFrame:
            return panel(column(label(title, "heading"), *parts, None, margin=16, gap=10))

        self._limit = Stepper("Alert above", move_limit)
        self._times = {k: Stepper(sentence(k), partial(move_time, k)) for k in WITHHOLD_S}
        self._arming, self._model = label(role="muted"), label()
        later = "For events and markers from now on. Use Edit events to change one already marked."
        left = column(
            (section("PAIN ALERT", self._limit, self._arming), 2),
            (section("WITHHOLD THE NUMBER AFTER", *self._times.values(), label(later, "muted")), 3),
        )
        keys = row(sized(label("\n".join(_KEYS)), 100), label("\n".join(_KEYS.values()), "muted"))
        buttons = row(
            (Button("Full screen", lambda: toggle_full_screen(self)), 1),
            (Button("Test the sound", test_sound), 1),
        )
        right = column(
            (section("MODEL", self._model), 2), (section("SCREEN AND KEYS", buttons, keys), 3)
        )
        self.setLayout(row((left, 1), (right, 1)))

    def present(self, snapshot: Snapshot) -> None:
        """Draw the snapshot."""
        model, card = snapshot.model, snapshot.model.card
        self._limit.value.setText(f"{percent(snapshot.limit)} %")
        self._arming.setText(
            f"The model's own limit is {percent(model.threshold)} %. "
            "A lower limit gives more false alerts."
        )
        for kind, stepper in self._times.items():
            stepper.value.setText(f"{snapshot.withhold_s[kind] / 60:.0f} min")
        self._model.setText(
            f"Recipe: {model.recipe.name}\nTrained on: {card.trained_on}\n"
            f"{'Armed' if model.armed else 'Not armed'}. {model.arming_reason}."
        )
