"""What a live case is asked to do, and the checks that need no stream."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from painmon.engine.montage import choose_montage
from painmon.session.folder import check_case_code, new_case_code
from painmon.session.output import check_output
from painmon.session.reader import Session
from painmon.session.records import Setting
from painmon.session.writer import check_same_case
from painmon_devices.errors import InputError
from painmon_devices.profiles import Profile, load_profile
from painmon_models import model_file
from painmon_models.model import Model

BLINDED = "blinded"
"""The name under which a session records that it is blinded."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CaseSettings:
    """The options of `painmon live`."""

    case_code: str | None = None
    stream: str | None = None
    peer: str | None = None
    model: Path | None = None
    device: str | None = None
    channels: str | None = None
    session: Path | None = None
    """Where to record. If the file exists, its case is resumed."""
    out: Path | None = None
    publish: bool = False
    blinded: bool = False
    pain: Sequence[str] = ()
    """The labels of noxious markers, for calibrating in mid-case."""
    attended: bool = True
    """Whether someone can acknowledge alerts. If not, a pain alert ends with its response."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Settings that have been read and checked."""

    settings: CaseSettings
    case_code: str
    model: Model
    profile: Profile | None
    blinded: bool
    stored: Session | None
    """The case being resumed."""


def make_plan(settings: CaseSettings) -> Plan:
    """Read the files that the settings name, and refuse whatever can be refused already."""
    profile, stored = load_profile(settings.device), _stored(settings.session)
    if settings.case_code is not None:
        check_case_code(settings.case_code)
    code = settings.case_code or (stored.case.code if stored else new_case_code())
    model = stored.models[-1] if stored and not settings.model else model_file.load(settings.model)
    if stored:
        _check_resumable(stored, code, model, settings.channels, profile)
    if settings.model:
        _check_owner(model, code, settings.model)
    if settings.out:
        _check_out(settings.out, settings)
    # Forgetting --blinded after a crash must not unblind a trial.
    earlier = stored.entries(Setting) if stored else []
    blinded = settings.blinded or any(setting.name == BLINDED for setting in earlier)
    return Plan(settings, code, model, profile, blinded, stored)


def _stored(path: Path | None) -> Session | None:
    if path is None or not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    return Session(path)


def _check_out(out: Path, settings: CaseSettings) -> None:
    check_output(out, settings.model)
    if settings.session and settings.session.resolve() == out.resolve():
        raise InputError(f"{out} cannot be both --session and --out. Rename one.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"{out} cannot be written: you may not write there. Choose another place.")


def _check_resumable(
    stored: Session, code: str, model: Model, channels: str | None, profile: Profile | None
) -> None:
    check_same_case(stored, stored.info, code)
    montage = stored.case.montage
    if channels and choose_montage(montage.probe, model, channels, profile).used != montage.used:
        raise InputError(
            f"{stored.path} cannot be resumed: it was recorded with other channels. "
            "Leave out --channels, or start a new session file."
        )


def _check_owner(model: Model, code: str, path: Path) -> None:
    if model.calibration is None:
        return
    owner = model.calibration.case_code
    if owner is None:
        _log.warning("%s was calibrated with no case code: be sure it is this patient's.", path)
    elif owner.casefold() != code.casefold():
        raise InputError(
            f"{path} was calibrated under the case code {owner}, which is not this case's. "
            f"Calibrate this patient or, if it is the same one, use that code (--case {owner})."
        )
