"""Calibration: the choice of method, the run, and the verdict."""

import math
from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QStackedWidget

from painmon.display.kit import theme
from painmon.display.kit.controls import Button, column, label, panel, row
from painmon.display.kit.sheet import ask
from painmon.display.widgets.dial import Count, Dial
from painmon.display.widgets.plots import TracesWithIntervals
from painmon.live.commands import Touch
from painmon.live.runner import LiveCase
from painmon.snapshot.calibration import CalibrationState, CalibrationStep, Prompt
from painmon.snapshot.snapshot import Snapshot

_WHY = (
    "Calibration tests whether this patient shows a response to noxious stimuli. If so, the pain "
    "alert is armed. If not, the number stays grey and never alerts."
)
_PROMPTS = (
    "The screen calls for noxious and innocuous stimuli in a random order and at uneven "
    "intervals. Turn it away from the patient."
)
_MARKERS = (
    "Your stimulator sends an LSL marker with each stimulus. Touch Finish after the last one."
)
_VERDICTS = {
    "personalised": "Response found: model personalised",
    "cohort": "Response found: cohort model kept",
    "no_response": "No response found",
}


def prompt_words(prompt: Prompt) -> str:
    """What the operator should do now."""
    if prompt.starts_in_s > 0:
        return f"Next: {prompt.label} stimulus"
    return f"Give the {prompt.label} stimulus now"


class CalibratePage(QStackedWidget):
    """Shows whichever of its three views the calibration has reached."""

    def __init__(self, case: LiveCase, go: Callable[[str], object]) -> None:
        super().__init__()
        self._shown: CalibrationState | None = None
        self._dismissed: CalibrationState | None = None

        def method(title: str, text: str, button: str, command: Touch) -> tuple[QFrame, int]:
            start = Button(button, lambda: case.send(command), "primary")
            words = column(
                label(title, "title"), label(text, "lead"), None, start, margin=24, gap=14
            )
            return panel(words), 1

        self._model = label(role="muted")
        about = column(
            None,
            label("Calibrate", "hero"),
            label(_WHY, "lead"),
            self._model,
            None,
            gap=12,
            margin=24,
        )
        methods = row(
            method("With prompts", _PROMPTS, "Start with prompts", Touch.CALIBRATE_ON_PROMPTS),
            method("With LSL markers", _MARKERS, "Start with markers", Touch.CALIBRATE_ON_MARKERS),
        )
        skip = Button("Go to the monitor", lambda: go("Monitor"))
        self.addWidget(panel(column((panel(about), 1), (methods, 1), skip), ""))

        self._dial, self._order = Dial("Countdown"), label(role="hero")
        self._advice, self._progress = label(role="lead"), label(role="muted")
        self._finish = Button("Finish", lambda: case.send(Touch.FINISH_CALIBRATION), "primary")
        words = column(None, self._order, self._advice, self._progress, None, gap=16)
        run = panel(row((self._dial, 1), (words, 1), margin=40))
        question = ("Stop calibrating?", "The model stays as it is.", "Stop calibrating")
        stop = Button(
            "Stop", lambda: ask(self, *question, lambda: case.send(Touch.CANCEL_CALIBRATION))
        )
        buttons = row((stop, 1), (self._finish, 1))
        self.addWidget(panel(column((run, 1), buttons), ""))

        self._verdict, self._summary = label(role="title"), label(role="lead")
        self._arming = label(role="muted")
        self._response = TracesWithIntervals(
            "Mean response in µM, by seconds from a noxious stimulus"
        )
        words = column(None, self._verdict, self._summary, self._arming, None, gap=16, margin=24)
        self._figure = panel(column(self._response, margin=16))
        buttons = row(
            (Button("Calibrate again", self._again), 1),
            (Button("Go to the monitor", lambda: go("Monitor"), "primary"), 1),
        )
        self.addWidget(panel(column((row((panel(words), 2), (self._figure, 3)), 1), buttons), ""))

    def _again(self) -> None:
        self._dismissed = self._shown

    def present(self, snapshot: Snapshot) -> None:
        """Draw the snapshot."""
        state, model = snapshot.calibration, snapshot.model
        arming = f"The pain alert is {'armed' if model.armed else 'not armed'}."
        if state is None or state is self._dismissed:
            self.setCurrentIndex(0)
            self._model.setText(f"{arming} {model.arming_reason}.")
        elif state.stage in (CalibrationStep.COLLECTING, CalibrationStep.FITTING):
            self.setCurrentIndex(1)
            self._present_run(state)
        else:
            self.setCurrentIndex(2)
            self._arming.setText(arming)
            if state is not self._shown:
                self._present_verdict(state)
        self._shown = state

    def _present_run(self, state: CalibrationState) -> None:
        prompt, collecting = state.prompt, state.stage is CalibrationStep.COLLECTING
        share = state.given / state.planned if state.planned else 0
        count, order = Count(share, str(state.given), "stimuli so far"), "Calibrating"
        if prompt and prompt.starts_in_s > 0:
            count = Count(share, str(math.ceil(prompt.starts_in_s)), "seconds to wait")
        elif prompt:
            count = Count(1, "NOW", f"for {math.ceil(prompt.ends_in_s)} s more", theme.GREEN)
        self._dial.present(count)
        self._order.setText(prompt_words(prompt) if prompt else order)
        self._advice.setText(state.message)
        self._progress.setText(f"{state.given} of {state.planned} given" if state.planned else "")
        self._finish.setEnabled(collecting)

    def _present_verdict(self, state: CalibrationState) -> None:
        calibration = state.result and state.result.model.calibration
        self._verdict.setText(_VERDICTS[calibration.verdict] if calibration else "Not calibrated")
        self._summary.setText(state.message)
        self._figure.setVisible(state.result is not None)
        if response := state.result:
            self._response.draw(response.time_s, response.mean_um)
            self._response.surround(response.time_s, response.low_um, response.high_um)
