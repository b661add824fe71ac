"""Errors in words for the window, whose user has no terminal to type an option or a command in."""

import logging
import re
import traceback
from contextlib import suppress
from datetime import datetime

from PySide6.QtWidgets import QWidget

from painmon.display.kit.sheet import tell
from painmon_devices.errors import InputError
from painmon_models.errors import ModelError

_ON_SCREEN = {
    r"\bthe --device profile": "the device profile",
    r"(?<=\. )[^.]*--device\b.*": "A device profile can say so: choose one under Probe.",
    r"\bwith --channels": "under Probe",
    r"^\[(Errno|WinError) -?\d+\] ": "",
}
_FOR_A_TERMINAL = re.compile(r"(?<!\S)--[a-z]+(-[a-z]+)*\b|[`']painmon [a-z-]+")
_SENTENCE_END = re.compile(r"(?<=[.?])(?=\s)")


def plain(text: str) -> str:
    """Say where an option is on screen, and leave out any other advice that needs a terminal."""
    for option, place in _ON_SCREEN.items():
        text = re.sub(option, place, text)
    cause, *rest = _SENTENCE_END.split(text)
    if found := _FOR_A_TERMINAL.search(cause):  # The cause stays, up to the clause that has it.
        cause = re.sub(r"[,;:][^,;:]*$", "", cause[: found.start()]).strip() + "."
    return cause + "".join(each for each in rest if not _FOR_A_TERMINAL.search(each))


def error_words(error: BaseException) -> str:
    """What to tell the user. A fault that is not theirs is logged, and saved for a bug report."""
    if isinstance(error, InputError | ModelError | OSError):
        return plain(str(error))
    # These are too slow for the first frame.
    from painmon.output.gate import writing_file
    from painmon.session.folder import sessions_folder

    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    path = sessions_folder().with_name(f"fault-{datetime.now():%Y%m%d-%H%M%S}.txt")
    with suppress(InputError, OSError):
        with writing_file(path) as scratch:
            scratch.write_text("".join(traceback.format_exception(error)), "utf-8")
        return f"This is a fault in painmon. Please report it, with the file {path}"
    return "This is a fault in painmon. Please report what you were doing."


def refuse(origin: QWidget, error: BaseException, title: str = "That did not work") -> None:
    """Tell the user of an error."""
    tell(origin, title, error_words(error))
