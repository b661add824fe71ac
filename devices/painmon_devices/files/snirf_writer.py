"""Writing a recording as SNIRF."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from painmon_devices.files.contents import block_rows
from painmon_devices.files.formats.snirf import (
    BAD_PAIRS_TAG,
    BASE_TAG,
    BLINDED_TAG,
    PROCESSED,
    RAW,
    SIMULATED_TAG,
)
from painmon_devices.files.gaps import fill_gaps
from painmon_devices.files.hdf5 import to_ascii, write_integers
from painmon_devices.files.invalid import bridge, bridged_spans
from painmon_devices.files.quality_marks import as_recorded
from painmon_devices.files.snirf_events import TEXT_TAG
from painmon_devices.labels import printable
from painmon_devices.probe import Probe
from painmon_devices.recording import Event, Quantity, Recording, Values

ANONYMOUS_START = datetime(2000, 1, 1, tzinfo=UTC)
"""Stands in for the true date, which could identify a patient."""

_MOLAR_PER_UM = 1e-6
_PLAIN_NAME, _PLAIN_NUMBER = re.compile("[a-z0-9_]+"), re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{1,6})?")


def write_snirf(
    path: Path,
    recording: Recording,
    subject: str = "unknown",
    start: datetime | None = None,
    blinded: bool = False,
) -> Recording:
    """Write a recording with no identifier or date but those passed, and return it as written.

    That is evenly sampled, with an event over all that other programs should reject.
    """
    import h5py

    recording = as_recorded(recording)
    recording = fill_gaps(replace(recording, events=(*recording.events, *bridged_spans(recording))))
    info = recording.info
    start = (start or ANONYMOUS_START).astimezone(UTC)
    tags = {
        "SubjectID": to_ascii(printable(subject)),
        "MeasurementDate": f"{start:%Y-%m-%d}",
        "MeasurementTime": f"{start:%H:%M:%S}Z",
        "LengthUnit": "mm",
        "TimeUnit": "s",
        "FrequencyUnit": "Hz",
    }
    if info.simulated:
        tags[SIMULATED_TAG] = "true"
    if blinded:
        tags[BLINDED_TAG] = "true"
    if info.quantity is Quantity.OPTICAL_DENSITY:
        tags[BASE_TAG] = "e"
    if recording.bad_pairs:
        tags[BAD_PAIRS_TAG] = " ".join(recording.bad_pairs)
    rows, undoing = bridge(recording.values.reshape(len(recording.time_s), -1), info.quantity)
    with h5py.File(path, "w") as file:
        file["formatVersion"] = "1.1"
        root = file.create_group("nirs")
        for name, value in (tags | undoing).items():
            root[f"metaDataTags/{name}"] = value
        _write_probe(root.create_group("probe"), info.probe)
        _write_data(root.create_group("data1"), recording, rows)
        _write_events(root, recording.events)
    return recording


def _write_probe(group: Any, probe: Probe) -> None:
    group["wavelengths"] = np.array(probe.wavelengths_nm, float)
    for kind, positions in (("source", probe.sources_mm), ("detector", probe.detectors_mm)):
        # An optode's number is its row, so unused numbers keep a row at the origin.
        numbers = range(1, max(positions) + 1)
        group[f"{kind}Pos3D"] = np.array([positions.get(n, (0, 0, 0)) for n in numbers], float)
        group[f"{kind}Labels"] = [f"{kind[0].upper()}{n}" for n in numbers]


def _write_data(group: Any, recording: Recording, rows: Values) -> None:
    pairs, quantity = recording.info.probe.pairs, recording.info.quantity
    group["time"] = recording.time_s
    series = group.create_dataset("dataTimeSeries", rows.shape, rows.dtype)
    # Molar, because other programs assume it whatever dataUnit says.
    factor = _MOLAR_PER_UM if quantity is Quantity.HAEMOGLOBIN else 1
    step = block_rows(rows.shape[1])
    for first in range(0, len(rows), step):
        series[first : first + step] = rows[first : first + step] * factor
    for number, (pair, colour) in enumerate(((p, c) for p in pairs for c in (0, 1)), 1):
        entry = group.create_group(f"measurementList{number}")
        write_integers(
            entry,
            sourceIndex=pair.source,
            detectorIndex=pair.detector,
            wavelengthIndex=colour + 1,
            dataType=RAW if quantity is Quantity.INTENSITY else PROCESSED,
            dataTypeIndex=1,
        )
        if quantity is Quantity.OPTICAL_DENSITY:
            entry["dataTypeLabel"] = "dOD"
        elif quantity is Quantity.HAEMOGLOBIN:
            entry["dataTypeLabel"] = ("HbO", "HbR")[colour]
            entry["dataUnit"] = "M"


def _write_events(root: Any, events: tuple[Event, ...]) -> None:
    by_label: dict[str, list[Event]] = {}
    for event in events:
        by_label.setdefault(event.label, []).append(event)
    texts = {}
    for number, (label, trials) in enumerate(sorted(by_label.items()), 1):
        cells = [cell for trial in trials for cell in trial.columns.items()]
        worded = {name for name, text in cells if not _PLAIN_NUMBER.fullmatch(text)}
        numeric = sorted(filter(_PLAIN_NAME.fullmatch, {name for name, _ in cells} - worded))
        rows = []
        for row, trial in enumerate(trials):
            extras = (float(trial.columns.get(name, "nan")) for name in numeric)
            rows.append([trial.onset_s, trial.duration_s, 1.0, *extras])
            if rest := {name: text for name, text in trial.columns.items() if name not in numeric}:
                texts[f"stim{number} {row} {trial.onset_s:.3f}"] = rest
        root[f"stim{number}/name"] = to_ascii(printable(label))
        root[f"stim{number}/data"] = np.array(rows, float)
        if numeric:
            root[f"stim{number}/dataLabels"] = ["Onset", "Duration", "Amplitude", *numeric]
    if texts:
        root[f"metaDataTags/{TEXT_TAG}"] = json.dumps(texts)
