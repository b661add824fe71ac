"""Where sessions go by default, and the case codes that name them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from secrets import token_hex

from platformdirs import user_data_path

from painmon.output.gate import make_folder
from painmon.session.reader import Session
from painmon_devices.errors import InputError

SUFFIX = ".painmon"


def check_case_code(code: str) -> str:
    """Return `code` if it is safe as a file name on any system. A full name is not."""
    if not re.fullmatch(r"[^\W_][\w.-]{0,39}", code):
        raise InputError(
            f"{code!r} cannot be a case code. Use up to 40 letters, digits, '-', '_' and '.', "
            "starting with a letter or digit, such as P017. Never use the patient's name."
        )
    return code


def new_case_code() -> str:
    """Make up a code for a case that was given none."""
    return token_hex(3).upper()


def sessions_folder() -> Path:
    """Name the default folder, which may not exist yet."""
    return user_data_path("painmon", appauthor=False) / "sessions"


def new_session_path(code: str) -> Path:
    """Return an unused name for this case in the default folder, which only its user can open."""
    check_case_code(code)
    folder = sessions_folder()
    make_folder(folder)
    # The prefix keeps a code such as NUL or COM1 from naming a device on Windows.
    paths = (folder / f"case-{code}-{number}{SUFFIX}" for number in count(1))
    return next(path for path in paths if not path.exists())


def files_of(code: str, suffix: str) -> list[Path]:
    """Return the default folder's files that are named after this code, or a longer one."""
    start = f"case-{code}-".casefold()
    return [p for p in sessions_folder().glob(f"*{suffix}") if p.name.casefold().startswith(start)]


def sessions_of(code: str) -> list[Session]:
    """Return the default folder's sessions with this case code, latest first."""
    sessions = _latest_first(files_of(code, SUFFIX))
    return [session for session in sessions if session.case.code.casefold() == code.casefold()]


def interrupted_sessions() -> list[Session]:
    """Return the default folder's cases that were never ended and are not open, latest first."""
    sessions = _latest_first(sessions_folder().glob(f"*{SUFFIX}"))
    return [session for session in sessions if not (session.tally.ended or session.in_use)]


def _latest_first(paths: Iterable[Path]) -> list[Session]:
    sessions = []
    for path in paths:
        with suppress(InputError):
            sessions.append(Session(path))
    return sorted(sessions, key=lambda session: session.tally.saved_at, reverse=True)
