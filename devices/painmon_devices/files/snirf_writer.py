"""Writing a recording as SNIRF."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from painmon_devices.files.contents import block_rows
from painmon_devices.files.formats.snirf import BASE_TAG, PROCESSED, RAW, claims
from painmon_devices.files.gaps import fill_gaps
from painmon_devices.files.hdf5 import open_hdf5, to_ascii
from painmon_devices.labels import WITHHOLD_COLUMN, printable
from painmon_devices.probe import Point, Probe
from painmon_devices.recording import Event, Quantity, Recording

ANONYMOUS_START = datetime(2000, 1, 1, tzinfo=UTC)
"""Stands in for the true date, which could identify a patient."""

_MOLAR_PER_UM = 1e-6
_BLINDED_TAG = "Blinded"


def write_snirf(
    path: Path,
    recording: Recording,
    subject: str = "unknown",
    start: datetime | None = None,
    blinded: bool = False,
) -> None:
    """Write a recording, with its gaps filled, and no identifier or date but those passed."""
    import h5py

    recording = fill_gaps(recording)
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
        tags["Simulated"] = "true"
    if blinded:
        tags[_BLINDED_TAG] = "true"
    if info.quantity is Quantity.OPTICAL_DENSITY:
        tags[BASE_TAG] = "e"
    with h5py.File(path, "w") as file:
        file["formatVersion"] = "1.1"
        root = file.create_group("nirs")
        for name, value in tags.items():
            root[f"metaDataTags/{name}"] = value
        _write_probe(root.create_group("probe"), info.probe)
        _write_data(root.create_group("data1"), recording)
        _write_events(root, recording.events)


def has_blinded_tag(path: Path) -> bool:
    """Tell whether `path` is a SNIRF file that was written as `blinded`."""
    if claims(path) and path.is_file():
        # Whoever goes on to read a damaged file will say what is wrong with it.
        with suppress(OSError, RuntimeError, KeyError), open_hdf5(path) as file:
            return f"nirs/metaDataTags/{_BLINDED_TAG}" in file
    return False


def optode_positions(probe: Probe) -> tuple[dict[int, Point], dict[int, Point]]:
    """Return the positions of a probe's sources and of its detectors, by ascending number."""
    return (
        dict(sorted((pair.source, pair.source_mm) for pair in probe.pairs)),
        dict(sorted((pair.detector, pair.detector_mm) for pair in probe.pairs)),
    )


def _write_probe(group: Any, probe: Probe) -> None:
    group["wavelengths"] = np.array(probe.wavelengths_nm, float)
    for kind, positions in zip(("source", "detector"), optode_positions(probe), strict=True):
        # An optode's number is its row, so unused numbers keep a row at the origin.
        numbers = range(1, max(positions) + 1)
        group[f"{kind}Pos3D"] = np.array([positions.get(n, (0, 0, 0)) for n in numbers], float)
        group[f"{kind}Labels"] = [f"{kind[0].upper()}{n}" for n in numbers]


def _write_data(group: Any, recording: Recording) -> None:
    pairs, quantity = recording.info.probe.pairs, recording.info.quantity
    rows = recording.values.reshape(len(recording.time_s), -1)
    group["time"] = recording.time_s
    series = group.create_dataset("dataTimeSeries", rows.shape, rows.dtype)
    # Molar, because other programs assume it whatever dataUnit says.
    factor = _MOLAR_PER_UM if quantity is Quantity.HAEMOGLOBIN else 1
    step = block_rows(rows.shape[1])
    for first in range(0, len(rows), step):
        series[first : first + step] = rows[first : first + step] * factor
    for number, (pair, colour) in enumerate(((p, c) for p in pairs for c in (0, 1)), 1):
        entry = group.create_group(f"measurementList{number}")
        entry["sourceIndex"] = np.int32(pair.source)
        entry["detectorIndex"] = np.int32(pair.detector)
        entry["wavelengthIndex"] = np.int32(colour + 1)
        entry["dataType"] = np.int32(RAW if quantity is Quantity.INTENSITY else PROCESSED)
        entry["dataTypeIndex"] = np.int32(1)
        if quantity is Quantity.OPTICAL_DENSITY:
            entry["dataTypeLabel"] = "dOD"
        elif quantity is Quantity.HAEMOGLOBIN:
            entry["dataTypeLabel"] = ("HbO", "HbR")[colour]
            entry["dataUnit"] = "M"


def _write_events(root: Any, events: tuple[Event, ...]) -> None:
    rows: dict[str, list[list[float]]] = {}
    for event in events:
        withhold_s = float(event.columns.get(WITHHOLD_COLUMN, "nan"))
        rows.setdefault(event.label, []).append([event.onset_s, event.duration_s, 1.0, withhold_s])
    for number, label in enumerate(sorted(rows), 1):
        root[f"stim{number}/name"] = to_ascii(printable(label))
        data = np.array(rows[label], float)
        if np.isnan(data[:, 3]).all():
            data = data[:, :3]
        else:
            root[f"stim{number}/dataLabels"] = ["Onset", "Duration", "Amplitude", WITHHOLD_COLUMN]
        root[f"stim{number}/data"] = data
