"""The start page's sheets for what it remembers: the protocol, the computers and the probe."""

import shutil
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from painmon.display.kit.controls import Button, Picker, column, label, panel, row, sized
from painmon.display.kit.files import FileChooser
from painmon.display.kit.keyboard import text_field, with_keyboard
from painmon.display.kit.sheet import Sheet, ask, tell
from painmon.display.refusals import error_words, plain
from painmon.live.theatre import RememberedChoices, Theatre
from painmon.output.gate import writing_file
from painmon.session.folder import sessions_folder
from painmon.session.protocol import TrialProtocol
from painmon.session.protocol_file import EXAMPLE
from painmon_devices.errors import InputError
from painmon_devices.lsl.hosts import check_host

_LONGEST_PATH = 4096


class TheatreSheets:
    """A change that can be used is remembered and passed to `changed`. Any other is refused."""

    def __init__(self, stage: QWidget, theatre: Theatre, changed: Callable[[], object]) -> None:
        self._stage, self._theatre, self._changed = stage, theatre, changed

    def ask_protocol(self) -> None:
        theatre, stage = self._theatre, self._stage

        def choose() -> None:
            FileChooser(stage, "Choose a protocol", sessions_folder(), self._use_protocol)

        def drop() -> None:
            text = "New cases will not follow the trial's settings, and may not be blinded."
            ask(stage, "Leave the protocol?", text, "Leave it", lambda: self._use_protocol(None))

        def offer_example() -> None:
            title = "Save an example to edit"
            FileChooser(stage, title, sessions_folder(), self._save_example, of_folder=True)

        words = plain(theatre.problem) or "A protocol file fixes a trial's settings for every case."
        if theatre.protocol:
            words = "\n".join([*_fixed_words(theatre.protocol), f"From {theatre.protocol.path}"])
        other = Button("Save an example\N{HORIZONTAL ELLIPSIS}", offer_example)
        if theatre.protocol or theatre.problem:
            other = Button("No protocol", drop)
        buttons = row(
            (Button("Close", lambda: sheet.dismiss()), 1),
            (other, 1),
            (Button("Choose a file\N{HORIZONTAL ELLIPSIS}", choose, "primary"), 1),
        )
        title = theatre.protocol.name if theatre.protocol else "Protocol"
        sheet: Sheet = Sheet(stage, title, label(words), buttons, width=860)

    def ask_hosts(self) -> None:
        hosts, listing = list(self._theatre.hosts), Picker[str]("Computers")
        field = text_field("Computer", hint="A name, or an address such as 192.168.1.20")

        def show() -> None:
            listing.fill([(host, host) for host in hosts], "Only this computer")

        def add() -> bool:
            try:
                typed = [check_host(host) for host in field.text().replace(",", " ").split()]
            except InputError as error:
                tell(self._stage, "That did not work", error_words(error))
                return False
            hosts[:] = dict.fromkeys(hosts + typed)
            field.clear()
            field.setFocus()
            show()
            return True

        def remove() -> None:
            hosts[:] = [host for host in hosts if host != listing.value]
            show()

        def done() -> None:
            if add():
                self._use(hosts=tuple(hosts))

        field.returnPressed.connect(add)
        show()
        buttons = row(
            (Button("Cancel", lambda: sheet.dismiss()), 1),
            (Button("Remove", remove), 1),
            (Button("Add", add), 1),
            (Button("Done", done, "primary"), 1),
        )
        words = label(
            "Streams are looked for on this computer and on these, and no other.", "muted"
        )
        parts = (words, sized(listing, height=200), with_keyboard(field), buttons)
        sheet: Sheet = Sheet(self._stage, "Other computers", *parts, width=760)
        field.setFocus()

    def ask_probe(self) -> None:
        theatre, fixed = self._theatre, self._theatre.fixed
        device = text_field("Device profile", hint="A profile's name, or its file")
        device.setMaxLength(_LONGEST_PATH)
        device.setText(theatre.device)
        channels = text_field("Channels", theatre.channels or "", "all, or such as S13,S14,S15")

        def browse() -> None:
            title = "Choose a device profile"
            FileChooser(self._stage, title, sessions_folder(), lambda at: device.setText(str(at)))

        def done() -> None:
            fields = {"device": device, "channels": channels}
            free = {key: field for key, field in fields.items() if not getattr(fixed, key)}
            self._use(**{key: field.text().strip('" ') or None for key, field in free.items()})

        def part(name: str, line: QWidget, is_fixed: bool) -> QWidget:
            heading = label(name + ", FIXED BY THE PROTOCOL" * is_fixed, "heading")
            line.setEnabled(not is_fixed)
            return panel(column(heading, line), role="")

        file = sized(Button("File\N{HORIZONTAL ELLIPSIS}", browse), 100)
        sheet: Sheet = Sheet(
            self._stage,
            "Probe",
            label("Leave these empty unless the monitor does not know your probe.", "muted"),
            part(
                "DEVICE PROFILE",
                panel(row((with_keyboard(device), 1), file), ""),
                bool(fixed.device),
            ),
            part("CHANNELS", panel(with_keyboard(channels), ""), bool(fixed.channels)),
            row(
                (Button("Cancel", lambda: sheet.dismiss()), 1), (Button("Done", done, "primary"), 1)
            ),
            width=760,
        )

    def _use_protocol(self, path: Path | None) -> None:
        self._use(protocol=path)

    def _use(self, **changes: object) -> None:
        theatre = Theatre.of(
            RememberedChoices.model_validate(dict(self._theatre.choices) | changes)
        )
        try:
            # Of two things that have gone wrong, one must be put right before the other.
            if theatre.problem and not (self._theatre.problem and not any(changes.values())):
                raise InputError(theatre.problem)
            theatre.remember()
        except (InputError, OSError) as error:
            tell(self._stage, "That did not work", error_words(error))
        else:
            self._changed()

    def _save_example(self, folder: Path) -> None:
        try:
            with writing_file(folder / EXAMPLE.name) as scratch:
                shutil.copyfile(EXAMPLE, scratch)
        except (InputError, OSError) as error:
            tell(self._stage, "That did not work", error_words(error))
        else:
            tell(
                self._stage, "Saved", f"Edit {folder / EXAMPLE.name} as text, then choose it here."
            )


def _fixed_words(protocol: TrialProtocol) -> list[str]:
    yes_or_no = {True: "yes", False: "no", None: None}
    values = {
        "Blinded": yes_or_no[protocol.blinded],
        "Model": protocol.model,
        "Learns each patient": yes_or_no[protocol.learn],
        "Alert limit": protocol.limit_percent and f"{protocol.limit_percent:g} %",
        "Withheld after": ", ".join(f"{k} {m:g} min" for k, m in protocol.withhold_min.items()),
        "Events": ", ".join(protocol.events),
        "Noxious": ", ".join(protocol.noxious),
        "Drugs": ", ".join(protocol.drugs),
        "Probe": ", ".join(filter(None, (protocol.device, protocol.channels))),
        "Computers": ", ".join(protocol.hosts),
        "Case codes": protocol.case_codes,
        "Saved in": protocol.folder_path,
    }
    return [f"{name}: {value}" for name, value in values.items() if value]
