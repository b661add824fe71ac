"""Calibration: the choice of method, the run, and the verdict."""

import math
from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QStackedWidget

from painmon.display.kit import theme
from painmon.display.kit.controls import Button, column, label, panel, row
from painmon.display.kit.sheet import ask
from painmon.display.refusals import plain
from painmon.display.widgets.dial import Count, Dial
from painmon.display.widgets.plots import TracesWithIntervals
from painmon.live.commands import Touch
from painmon.live.runner import LiveCase
from painmon.snapshot.calibration import CalibrationState, CalibrationStep, Prompt
from painmon.snapshot.snapshot import Snapshot

_WHY = (
    "Calibration tests whether this patient responds to a known stimulus, and arms the pain alert "
    "if so. It is optional: marked events can arm the alert too, but take longer."
)
_STIMULI = {
    "noxious": "5 s of electrical stimulation that the patient rates 7 out of 10. Under general "
    "anaesthesia, a 5 s tetanus (50 Hz, 50 mA) over the ulnar nerve.",
    "innocuous": "5 s at the same place that is felt but does not hurt, 3 out of 10. Under general "
    "anaesthesia, a light touch.",
}
_ONLY_APPROVED = "Give only what your study has approval for, and keep it away from the head."
_PROMPTS = "The screen calls for 12 stimuli in about 9 min. Turn it away from the patient."
_MARKERS = "Your stimulator signals each stimulus itself. Touch Finish after the last one."
_FIXED = "The trial's protocol fixes the model, so this case cannot be calibrated."
_VERDICTS = {
    "personalised": "Response found, and fitted to this patient",
    "cohort": "Response found, of the usual shape",
    "no_response": "No response found",
    "not_specific": "A response, but not to pain alone",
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

        self._starts: list[Button] = []

        def method(text: str, button: str, command: Touch) -> tuple[QFrame, int]:
            self._starts.append(Button(button, lambda: case.send(command), "primary"))
            return panel(column(label(text), self._starts[-1], margin=18, gap=12)), 1

        self._model = label(role="muted")
        stimuli = (
            (column(label(f"{kind.upper()} STIMULUS", "heading"), label(words, "lead"), None), 1)
            for kind, words in _STIMULI.items()
        )
        about = column(
            label("Calibrate", "title"),
            label(_WHY),
            self._model,
            None,
            row(*stimuli, gap=40),
            label(_ONLY_APPROVED, "muted"),
            gap=10,
            margin=20,
        )
        methods = row(
            method(_PROMPTS, "Start with prompts", Touch.CALIBRATE_ON_PROMPTS),
            method(_MARKERS, "Start with a stimulator", Touch.CALIBRATE_ON_MARKERS),
        )
        skip = Button("Go to the monitor", lambda: go("Monitor"))
        self.addWidget(panel(column((panel(about), 1), methods, skip), ""))

        self._dial, self._order = Dial("Countdown"), label(role="hero")
        self._advice, self._progress = label(role="muted"), label(role="muted")
        self._finish = Button("Finish", lambda: case.send(Touch.FINISH_CALIBRATION), "primary")
        self._stimulus = label(role="lead")
        words = column(
            None, self._order, self._stimulus, self._advice, self._progress, None, gap=16
        )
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
        state, learning = snapshot.calibration, snapshot.learning
        arming = ""
        if learning:
            arming = f"The pain alert is {'armed' if learning.armed else 'not armed'}."
        if state is None or state is self._dismissed:
            self.setCurrentIndex(0)
            is_fixed = snapshot.protocol.model is not None
            self._model.setText(_FIXED if is_fixed else arming)
            for button in self._starts:
                button.setEnabled(not is_fixed)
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
            count = Count(1, "NOW", f"for {math.ceil(prompt.ends_in_s)} s more", theme.ORANGE)
        self._dial.present(count)
        self._order.setText(prompt_words(prompt) if prompt else order)
        self._stimulus.setText(_STIMULI[prompt.label] if prompt else "")
        self._advice.setText(state.message)
        self._progress.setText(f"{state.given} of {state.planned} given" if state.planned else "")
        self._finish.setEnabled(collecting)

    def _present_verdict(self, state: CalibrationState) -> None:
        calibration = state.result and state.result.model.calibration
        untold = (
            "Not calibrated" if state.stage is CalibrationStep.FAILED else "Calibration is over"
        )
        self._verdict.setText(_VERDICTS[calibration.verdict] if calibration else untold)
        self._summary.setText(plain(state.message))
        self._figure.setVisible(state.result is not None)
        if response := state.result:
            self._response.draw(response.time_s, response.mean_um)
            self._response.surround(response.time_s, response.low_um, response.high_um)
