"""Which files hold a blinded case. Nothing gives their probabilities unless asked to unblind."""

from collections.abc import Iterable
from pathlib import Path

from painmon.engine.reading import Reading
from painmon.output.gate import is_session
from painmon.session.reader import Session
from painmon.session.records import Setting
from painmon_devices.errors import InputError
from painmon_devices.files.snirf_writer import has_blinded_tag

BLINDED = "blinded"
"""The name under which a session records that it is blinded."""


def blind(reading: Reading) -> Reading:
    """A reading with only what a blinded case may show: its status, quality and pulse."""
    return reading._replace(probability=None, low=None, high=None, alert=False)


def is_blinded(case: Session | Path) -> bool:
    """Tell whether a session was ever blinded, or a file was exported from one that was."""
    if isinstance(case, Path):
        return is_blinded(Session(case)) if is_session(case) else has_blinded_tag(case)
    return any(setting.name == BLINDED for setting in case.entries(Setting)) or any(
        shown.blinded for shown in case.readings()
    )


def refuse_blinded(paths: Iterable[Path], remedy: str = "--unblind") -> None:
    """Refuse files whose probabilities are about to be given, if any is a blinded case."""
    if blinded := next(filter(is_blinded, paths), None):
        raise InputError(
            f"{blinded} is a blinded case, and this would reveal its pain probabilities. "
            f"If you may see them, add {remedy}."
        )
