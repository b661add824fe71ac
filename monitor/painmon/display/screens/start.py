"""The start page. It is built afresh each time, so nothing carries over from the last patient."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from PySide6.QtCore import QTimer

from painmon.display.kit.background import in_background
from painmon.display.kit.controls import Button, Choice, Picker, column, label, panel, row, sized
from painmon.display.kit.files import FileChooser
from painmon.display.kit.keyboard import text_field, with_keyboard
from painmon.display.kit.sheet import Sheet, tell
from painmon.display.kit.words import DOT, sentence
from painmon.display.window import Screen, toggle_full_screen
from painmon.live.earlier_cases import saved_calibrations
from painmon.live.settings import CaseSettings, last_seen
from painmon.session.folder import (
    check_case_code,
    interrupted_sessions,
    new_case_code,
    sessions_folder,
    sessions_of,
)
from painmon.session.reader import Session
from painmon_devices.errors import InputError
from painmon_devices.lsl.discovery import Finder, Found

if TYPE_CHECKING:
    from painmon.live.runner import LiveCase

_SEARCHING = "Searching for streams.\nCheck that the device is sending over LSL."


def _live(settings: CaseSettings) -> LiveCase:
    from painmon.live.runner import LiveCase

    return LiveCase(settings)


def _demo() -> LiveCase:
    from painmon.live.demo import Demo

    return Demo()


class Navigator(Protocol):
    """Where the start page can lead."""

    def open_case(self, begin: Callable[[], LiveCase], new: CaseSettings | None = None) -> None: ...

    def open_replay(self, path: Path, **options: Any) -> None: ...


class StartScreen(Screen):
    """A new case on the left; an interrupted one, a recording or the demo on the right."""

    def __init__(self, flow: Navigator, tried: CaseSettings | None) -> None:
        """`tried` fills the page in again after a case that could not start."""
        super().__init__()
        tried = tried or CaseSettings()
        self._had_stream = False
        self._flow = flow
        self._finder: Finder | None = Finder()
        self._spare_code = new_case_code()
        self._browsed = [tried.model] if tried.model else []
        self._probe = {"Device profile": tried.device or "", "Channels": tried.channels or ""}
        self._code = text_field("Case code", tried.case_code or "", self._spare_code)
        self._streams = Picker[Found]("Streams", lambda found: found.identity)
        self._models = Picker[Path | None]("Models")
        self._blinded = Choice({"Show the number": False, "Blinded": True}, tried.blinded)
        self._start = Button("Start the case", self._start_case, "primary")
        self._interrupted = Picker[Session]("Interrupted cases")
        self._resume = Button("Resume the case", lambda: self._resume_case(self._interrupted.value))
        self._resume.setEnabled(False)
        browse = Button("Another model\N{HORIZONTAL ELLIPSIS}", self._browse_models)
        probe = Button("Probe\N{HORIZONTAL ELLIPSIS}", self._ask_probe)
        lists = row(
            (column(label("STREAM", "heading"), self._streams, probe), 1),
            (column(label("MODEL OR CALIBRATION", "heading"), self._models, browse), 1),
            gap=14,
        )
        new = column(
            label("New case", "title"),
            column(label("CASE CODE, NEVER A NAME", "heading"), with_keyboard(self._code)),
            (lists, 1),
            row((self._blinded, 1), (self._start, 1), gap=14),
            gap=18,
            margin=22,
        )
        resume = column(
            label("INTERRUPTED CASES", "heading"), self._interrupted, self._resume, margin=22
        )
        others = column(
            Button("Open a recording\N{HORIZONTAL ELLIPSIS}", self._open_recording),
            Button("Run the demo", lambda: flow.open_case(_demo)),
            row(
                (Button("Full screen", lambda: toggle_full_screen(self)), 1),
                (Button("Quit", lambda: self.window().close()), 1),
            ),
            margin=22,
        )
        self.lay_out(row((panel(new), 1), column((sized(panel(resume), 400), 1), panel(others))))
        self.setFocusProxy(self._code)
        self._code.textChanged.connect(self._list_models)
        self._code.returnPressed.connect(self._start.click)
        self._timer = QTimer(self, interval=250)
        self._timer.timeout.connect(self._list_streams)
        self._timer.start()
        self._list_streams()
        self._list_models()
        in_background(self, interrupted_sessions, self._list_interrupted, self._refuse)

    def leave(self) -> None:
        self._timer.stop()
        self._finder = None  # which ends its search

    def _refuse(self, error: Exception) -> None:
        tell(self.stage, "That did not work", str(error))

    def _list_streams(self) -> None:
        every = self._finder.streams() if self._finder else ()
        streams = [found for found in every if not found.description.is_markers]
        self._streams.fill([(_stream_words(found), found) for found in streams], _SEARCHING)
        # If the chosen stream goes, the one that is left may be another patient's.
        if len(streams) == 1 and not self._had_stream:
            self._streams.setCurrentRow(0)
        self._had_stream |= bool(streams)
        self._start.setEnabled(self._streams.value is not None)

    def _list_models(self) -> None:
        own = saved_calibrations(self._code.text().strip())
        self._models.fill(
            [
                *((f"{path.name}\nModel file", path) for path in self._browsed),
                *((f"{path.name}\nThis case's calibration", path) for path in own),
                ("Pretrained model\nTrained on simulated patients", None),
            ]
        )
        self._models.setCurrentRow(0)

    def _list_interrupted(self, sessions: list[Session]) -> None:
        self._interrupted.fill([(_session_words(session), session) for session in sessions], "None")
        self._interrupted.setCurrentRow(0)
        self._resume.setEnabled(bool(sessions))

    def _browse_models(self) -> None:
        def add(path: Path) -> None:
            self._browsed = [path]
            self._list_models()

        FileChooser(self.stage, "Choose a model", sessions_folder(), add)

    def _ask_probe(self) -> None:
        def done() -> None:
            self._probe = {name: field.text().strip() for name, field in fields.items()}
            sheet.dismiss()

        hints = ("A profile's name, or a TOML file", "all, or sources such as S13,S14,S15")
        fields = {
            name: text_field(name, text, hint)
            for (name, text), hint in zip(self._probe.items(), hints, strict=True)
        }
        sheet: Sheet = Sheet(
            self.stage,
            "Probe",
            label("Leave these empty unless the monitor does not know your probe.", "muted"),
            *(
                column(label(name.upper(), "heading"), with_keyboard(fields[name]))
                for name in fields
            ),
            Button("Done", done, "primary"),
        )

    def _device_and_channels(self) -> tuple[str | None, str | None]:
        return self._probe["Device profile"] or None, self._probe["Channels"] or None

    def _open_recording(self) -> None:
        def replay(path: Path) -> None:
            device, channels = self._device_and_channels()
            self._flow.open_replay(path, model=self._models.value, device=device, channels=channels)

        FileChooser(self.stage, "Open a session or a recording", sessions_folder(), replay)

    def _start_case(self) -> None:
        found, (device, channels) = self._streams.value, self._device_and_channels()
        try:
            code = check_case_code(self._code.text().strip() or self._spare_code)
        except InputError as error:
            self._refuse(error)
            return
        settings = CaseSettings(
            case_code=code,
            stream=found.description.name if found else None,
            model=self._models.value,
            device=device,
            channels=channels,
            blinded=self._blinded.value,
        )
        begin = partial(self._flow.open_case, partial(_live, settings), settings)
        if earlier := sessions_of(code):
            self._offer_resuming(earlier[0], begin)
        else:
            begin()

    def _offer_resuming(self, session: Session, begin_another: Callable[[], object]) -> None:
        words = (
            f"It {last_seen(session)}. If this is the same patient, resume it. "
            "For another patient, cancel and give another code."
        )
        if session.blinded:
            words += " It is blinded, and stays so."
        cancel = Button("Cancel", lambda: sheet.dismiss())
        resume = partial(self._resume_case, session, self._blinded.value)
        buttons = row(
            (cancel, 1),
            (Button("Same patient, new session", begin_another), 2),
            (Button("Resume this case", resume, "primary"), 2),
        )
        title = f"Case {session.case.code} has been recorded before"
        sheet: Sheet = Sheet(self.stage, title, label(words), buttons, width=760)
        cancel.setFocus()

    def _resume_case(self, session: Session | None, blinded: bool = False) -> None:
        if session:
            device, _ = self._device_and_channels()
            code, path = session.case.code, session.path
            settings = CaseSettings(code, session=path, device=device, blinded=blinded)
            self._flow.open_case(partial(_live, settings))


def _stream_words(found: Found) -> str:
    if found.info is None:
        return f"{found.description.name}\nNeeds a device profile"
    info = found.info
    kind = "Simulation" if info.simulated else "Replay" if info.replayed else found.description.host
    facts = (f"{len(info.probe.pairs)} pairs", f"{info.rate_hz:.3g} Hz", kind)
    return f"{found.description.name}\n{DOT.join(facts)}"


def _session_words(session: Session) -> str:
    return f"{session.case.code}\n{sentence(last_seen(session))}"
