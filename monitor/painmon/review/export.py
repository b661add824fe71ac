"""A session as SNIRF, BIDS or CSV. Nothing that could identify the patient goes out unasked."""

import logging
import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from painmon.engine.reading import column_names
from painmon.output.gate import check_output, writing_file, writing_folder
from painmon.session.reader import Session
from painmon_devices.errors import InputError
from painmon_devices.files import bids_writer
from painmon_devices.files.snirf_writer import write_snirf
from painmon_devices.recording import Event
from painmon_devices.tables import write_table

_TASK = "monitoring"
_PARTICIPANTS = "participants.tsv"
_PLACES = TypeAdapter(dict[str, tuple[str, int]])
_EXPORTED = Path("code", "painmon-exports.json")
"""In a BIDS folder: each case's random id, with the subject and visit it was given."""


@dataclass(frozen=True)
class Choices:
    """What the user asked to have in an export."""

    identify: bool = False
    """The case code, and the true date and time."""
    notes: bool = False
    """The free text of marked events."""
    subject: str | None = None
    unblind: bool = False
    """A blinded case's probabilities or, with its light, the freedom to score it."""


def export(session: Session, out: Path, choices: Choices) -> Path:
    """Write the format that `out` names, and return the file that holds the data."""
    hidden = session.blinded and not choices.unblind
    if hidden:
        logging.getLogger(__name__).info("The export is blinded, as the case was. See --unblind.")
    match out.suffix.lower():
        case ".csv":
            _write_csv(session, out, choices, hidden)
        case ".snirf":
            _write_snirf(session, out, choices, hidden)
        case suffix if suffix[1:2].isalpha() and not out.is_dir():
            raise InputError(
                f"{out}: painmon does not export {suffix} files. End the name with .snirf or "
                ".csv, or give a folder name without a dot for BIDS."
            )
        case _:
            return _write_bids(session, out, choices, hidden)
    return out


def _write_csv(session: Session, out: Path, choices: Choices, hidden: bool) -> None:
    check_output(out)
    shown = session.shown()
    if not shown:
        raise InputError(f"{session.path} holds no readings: the case stopped within a second.")
    times_s = [each.reading.time_s for each in shown]
    events: dict[int, list[Event]] = {}
    for event in (mark.as_event(choices.notes) for mark in session.marks()):
        events.setdefault(min(bisect_left(times_s, event.onset_s), len(shown) - 1), []).append(
            event
        )
    header = [*column_names(), "blinded", "event", "event_onset_s"]
    header += ["note"] * choices.notes + ["case", "wall_time"] * choices.identify
    started_at = session.started_at

    def cells(index: int) -> list[object]:
        (reading, blinded), here = shown[index], events.get(index, [])
        line: list[object] = [*(reading.blinded() if hidden else reading).cells(), int(blinded)]
        line.append(" | ".join(event.label for event in here))
        line.append(" | ".join(f"{event.onset_s:.3f}" for event in here))
        if choices.notes:
            line.append(" | ".join(e.columns["note"] for e in here if "note" in e.columns))
        if choices.identify:
            wall_time = started_at + timedelta(seconds=reading.time_s)
            line += [session.case.code, wall_time.isoformat(timespec="seconds")]
        return line

    with writing_file(out) as scratch:
        write_table(scratch, header, map(cells, range(len(shown))), ",")


def _write_snirf(session: Session, out: Path, choices: Choices, hidden: bool) -> None:
    check_output(out, makes="a recording")
    recording = session.recording(choices.notes)
    events = recording.events
    # SNIRF's events have no column for text.
    notes = (Event(e.onset_s, f"note: {e.columns['note']}") for e in events if "note" in e.columns)
    subject = choices.subject or (session.case.code if choices.identify else "unknown")
    with writing_file(out) as scratch:
        recording = replace(recording, events=(*events, *notes))
        start = session.started_at if choices.identify else None
        write_snirf(scratch, recording, subject, start, blinded=hidden)


def _write_bids(session: Session, folder: Path, choices: Choices, hidden: bool) -> Path:
    exported = _already_exported(folder)
    subject, visit = exported[session.case.uid] = _place(session, folder, exported, choices)
    start = session.started_at if choices.identify else None
    with writing_folder(folder, updating=True) as scratch:
        recording = session.recording(choices.notes)
        path = bids_writer.write_run(
            scratch,
            recording,
            subject,
            _TASK,
            str(visit),
            start=start,
            montage=session.case.montage,
            blinded=hidden,
        )
        if not any((folder / name).exists() for name in ("dataset_description.json", "README")):
            bids_writer.write_dataset(scratch, "Monitored cases", session.info.simulated)
        (scratch / _PARTICIPANTS).write_bytes(_with_participant(folder, f"sub-{subject}".encode()))
        (scratch / _EXPORTED).parent.mkdir()
        (scratch / _EXPORTED).write_bytes(_PLACES.dump_json(exported, indent=2))
    return folder / path.relative_to(scratch)


def _already_exported(folder: Path) -> dict[str, tuple[str, int]]:
    path = folder / _EXPORTED
    try:
        places = _PLACES.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it, or export to another folder.") from error
    return {uid: place for uid, place in places.items() if _visit_folder(folder, *place).exists()}


def _place(
    session: Session, folder: Path, exported: dict[str, tuple[str, int]], choices: Choices
) -> tuple[str, int]:
    """Choose a subject and visit. One case twice in a cohort would spoil its validation."""
    asked = choices.subject or (session.case.code if choices.identify else "")
    subject = re.sub("[^A-Za-z0-9]", "", asked.removeprefix("sub-"))
    if asked and not subject:
        raise InputError(f"{asked!r} cannot name a BIDS subject. Give --subject letters or digits.")
    if place := exported.get(session.case.uid):
        if subject not in ("", place[0]):
            raise InputError(
                f"{session.path} is already in {_visit_folder(folder, *place)}. Delete that "
                "folder to export it as another subject."
            )
        return place
    numbers = (f"{number:02}" for number in count(1))
    subject = subject or next(name for name in numbers if not (folder / f"sub-{name}").exists())
    return subject, next(n for n in count(1) if not _visit_folder(folder, subject, n).exists())


def _visit_folder(folder: Path, subject: str, visit: int) -> Path:
    return folder / f"sub-{subject}" / f"ses-{visit}"


def _with_participant(folder: Path, name: bytes) -> bytes:
    """Add a line to the participants, leaving whatever the user has put there as it is."""
    path = folder / _PARTICIPANTS
    lines = (path.read_bytes().splitlines() if path.exists() else []) or [b"participant_id"]
    if not any(re.search(rb"\b%b\b" % name, line) for line in lines):
        lines.append(name + b"\tn/a" * lines[0].count(b"\t"))
    return b"\n".join(lines) + b"\n"
