"""What a live case is asked to do, and the checks that need no stream."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from painmon.engine.montage import choose_montage, own_montage
from painmon.live.outputs import check_csv
from painmon.output.gate import check_output, make_folder
from painmon.pipeline.layout import same_inputs
from painmon.pipeline.recipes import load_model
from painmon.session.folder import check_case_code, new_case_code, sessions_of
from painmon.session.protocol import TrialProtocol
from painmon.session.reader import Session
from painmon.session.writer import check_same_case
from painmon_devices.errors import InputError
from painmon_devices.probe import Montage
from painmon_devices.profile import Profile
from painmon_devices.profiles import load_profile
from painmon_models.model import Model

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
    """Where to record. If the file exists, its case is resumed: once ended, only by its code."""
    out: Path | None = None
    publish: bool = False
    blinded: bool = False
    pain: Sequence[str] = ()
    """The labels of noxious markers, for calibrating in mid-case."""
    learn: bool = True
    """Whether marked noxious events teach the monitor this patient's response."""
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
    protocol: TrialProtocol | None = None


def make_plan(settings: CaseSettings) -> Plan:
    """Read the files that the settings name, and refuse whatever can be refused already."""
    profile, stored = load_profile(settings.device), _stored(settings.session)
    if settings.case_code is not None:
        check_case_code(settings.case_code)
    code = settings.case_code or (stored.case.code if stored else new_case_code())
    model = stored.models[-1] if stored and not settings.model else load_model(settings.model)
    if stored:
        _check_resumable(stored, settings, model, profile)
    if settings.model:  # A resumed case's own model is tied to it already.
        _check_owner(model, code, settings.model)
    if settings.out:
        _check_out(settings.out, settings, stored)
    earlier = [stored] if stored else sessions_of(code)
    if stored:
        _log.warning("%s, in %s.", resuming_words(stored), stored.path)
    elif earlier:
        words = "Case %s was recorded before, and this is another session of it. To resume the last"
        _log.warning(f"{words}, give --session %s", code, earlier[0].path)
    # Forgetting --blinded after a crash must not unblind a trial.
    blinded = settings.blinded or any(session.blinded for session in earlier)
    return Plan(settings, code, model, profile, blinded, stored)


def last_seen(session: Session) -> str:
    """How and when a session stopped, such as `ended 02 Jan, 14:05`."""
    how = "ended" if session.tally.ended else "stopped"
    return f"{how} {session.tally.saved_at.astimezone():%d %b, %H:%M}"


def resuming_words(session: Session) -> str:
    """What a user is told, so that another patient is not taken for this one."""
    return f"Resuming case {session.case.code}, which {last_seen(session)}"


def check_channels(model: Model, montage: Montage) -> None:
    """Refuse to monitor channels that a model's calibration says nothing about."""
    if model.calibration and not same_inputs(own := own_montage(model), montage):
        raise InputError(
            "The model was calibrated on other channels, positions or wavelengths than these "
            f"(its own: {' '.join(pair.name for pair in own.pairs)}). Monitor with the probe and "
            "channels of the calibration, or leave out --model and calibrate again."
        )


def _stored(path: Path | None) -> Session | None:
    if path is None or not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    return Session(path)


def _check_out(out: Path, settings: CaseSettings, stored: Session | None) -> None:
    check_output(out, settings.model)
    if settings.session and settings.session.resolve() == out.resolve():
        raise InputError(f"{out} cannot be both --session and --out. Rename one.")
    check_csv(out, stored)
    make_folder(out.parent)
    if not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"{out} cannot be written: you may not write there. Choose another place.")


def _check_resumable(
    stored: Session, settings: CaseSettings, model: Model, profile: Profile | None
) -> None:
    check_same_case(stored, stored.info, settings.case_code)
    if stored.tally.ended and not settings.case_code:
        raise InputError(
            f"{stored.path} holds case {stored.case.code}, which has ended. For a new patient, "
            f"name a new session file. To resume the same one, add --case {stored.case.code}."
        )
    montage, channels = stored.case.montage, settings.channels
    check_channels(model, montage)
    if channels and choose_montage(montage.probe, model, channels, profile).used != montage.used:
        raise InputError(
            f"{stored.path} cannot be resumed: it was recorded with other channels. "
            "Leave out --channels, or start a new session file."
        )


def _check_owner(model: Model, code: str, name: Path) -> None:
    if model.calibration is None:
        return
    owner = model.calibration.case_code
    if owner is None:
        raise InputError(
            f"{name} was calibrated with no case code, so it could be any patient's. Run "
            "`painmon calibrate` again with --case CODE, and monitor with that --case and --model."
        )
    if owner.casefold() != code.casefold():
        raise InputError(
            f"{name} was calibrated under the case code {owner}, which is not this case's. "
            f"Calibrate this patient or, if it is the same one, use that code (--case {owner})."
        )
