"""SNIRF 1.0 and 1.1, read with h5py because MNE refuses or misreads several ordinary files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from painmon_devices import limits
from painmon_devices.errors import InputError
from painmon_devices.files.contents import Contents, Geometry, block_rows
from painmon_devices.files.events import REJECTED_VALUES
from painmon_devices.files.hdf5 import members, open_hdf5, read_array, read_text
from painmon_devices.optodes import Optodes
from painmon_devices.profile import Colour, Column, Profile, Scale
from painmon_devices.recording import Event, Times
from painmon_devices.units import haemoglobin_scale, seconds_per_unit

NAME = "SNIRF"
RAW, PROCESSED = 1, 99999
BASE_TAG = "OpticalDensityBase"

_OTHER_KINDS = {
    0: "fluorescence",
    1: "frequency-domain",
    2: "time-domain (gated)",
    3: "time-domain (moments)",
    4: "diffuse correlation spectroscopy",
}
"""By the hundreds of their dataType."""
_PREFERENCE = ("raw", "dod", "hb")
_CHROMOPHORES: dict[str, Colour] = {"hbo": "hbo", "hbr": "hbr"}


def claims(path: Path) -> bool:
    return path.suffix.lower() == ".snirf"


def read(path: Path, profile: Profile | None) -> Contents:
    with open_hdf5(path) as file:
        root = _root(file)
        blocks = [root[name] for name in members(root, "data")]
        blocks = [
            data for data in blocks if "dataTimeSeries" in data and data["dataTimeSeries"].size
        ]
        if not blocks:
            raise InputError("it holds no samples. Export the recording again, with its data.")
        data, kind, geometry, unit = _best_block(root, blocks)
        series, width = data["dataTimeSeries"], len(geometry.columns or ())
        transposed = series.shape[-1] != width == series.shape[0]
        n_samples = series.shape[transposed]
        limits.check_shape(n_samples, series.size // n_samples)
        if series.ndim != 2 or series.size != n_samples * width:
            raise InputError(
                f"it lists {width} channels, and its data have shape {series.shape}. "
                "Export it again."
            )
        stamps_s, declared_hz, notes = _stamps(root, data, n_samples)
        if len(blocks) > 1:
            notes.append(f"Of its {len(blocks)} data blocks, only {data.name} is read.")
        scale: Scale = "intensity"
        if kind == "dod":
            # Homer and MNE take the natural log, and the format has no field for another base.
            asked = profile and profile.quantity == "optical_density_log10"
            base = read_text(root, f"metaDataTags/{BASE_TAG}") or ("10" if asked else "e")
            scale = "optical_density_log10" if base == "10" else "optical_density_ln"
        elif kind == "hb":
            first = next(_blocks(path, data.name, transposed))
            used = [number for number, column in enumerate(geometry.columns or ()) if column]
            scale = haemoglobin_scale(unit, first[:, used], profile, notes)
        tag = read_text(root, "metaDataTags/Simulated")
        return Contents(
            geometry,
            scale,
            width,
            _blocks(path, data.name, transposed),
            stamps_s,
            declared_hz,
            _events(root, notes),
            simulated=tag.lower() not in ("", "false", "no", "0", "0.0"),
            notes=notes,
        )


def read_geometry(path: Path) -> Geometry:
    with open_hdf5(path) as file:
        root = _root(file)
        return _best_block(root, [root[name] for name in members(root, "data")])[2]


def _root(file: Any) -> Any:
    names = members(file, "nirs")
    if not names:
        raise InputError("it is an HDF5 file with no /nirs group, so not SNIRF. Export it again.")
    if len(names) > 1:
        raise InputError(f"it holds {len(names)} recordings. Export each to a file of its own.")
    return file[names[0]]


def _best_block(root: Any, blocks: list[Any]) -> tuple[Any, str, Geometry, str]:
    """Return the least processed data block, its kind, its geometry and its unit."""
    wavelengths = read_array(root, "probe/wavelengths").ravel().astype(float).tolist()
    listed = [(data, _measurements(data)) for data in blocks]
    for kind in _PREFERENCE:
        for data, rows in listed:
            if ours := [row for row in rows if _kind(row) == kind]:
                columns = [_column(r, wavelengths) if _kind(r) == kind else None for r in rows]
                unit = str(ours[0].get("dataUnit", ""))
                return data, kind, Geometry(columns, _optodes(root), wavelengths), unit
    found = sorted({_kind(row) for _, rows in listed for row in rows})
    raise InputError(
        f"it holds {', '.join(found) or 'no described'} data, and only continuous-wave intensity, "
        "optical density or haemoglobin can be used. Export one of those."
    )


def _measurements(data: Any) -> list[dict[str, Any]]:
    numbers = ("sourceIndex", "detectorIndex", "wavelengthIndex", "dataType")
    words = ("dataTypeLabel", "dataUnit")
    if "measurementLists" in data:
        lists = data["measurementLists"]
        fields = {name: read_array(lists, name).ravel() for name in (*numbers, *words)}
        limits.check_shape(0, width := len(fields["sourceIndex"]))
        whole = {name: np.broadcast_to(each, width) for name, each in fields.items() if each.size}
        return [{name: each[at] for name, each in whole.items()} for at in range(width)]
    names = members(data, "measurementList")
    limits.check_shape(0, len(names))
    rows = []
    for name in names:
        row = {n: value for n in numbers for value in read_array(data, f"{name}/{n}").flat[:1]}
        if row.get("dataType") == PROCESSED:
            row |= {n: read_text(data, f"{name}/{n}") for n in words}
        rows.append(row)
    return rows


def _kind(row: dict[str, Any]) -> str:
    code, label = int(row["dataType"]), str(row.get("dataTypeLabel", "")).strip()
    if code == RAW:
        return "raw"
    if code != PROCESSED:
        return _OTHER_KINDS.get(code // 100, f"type {code}")
    if label.lower() in _CHROMOPHORES:
        return "hb"
    return "dod" if label.lower() == "dod" else f"processed ({label or 'unlabelled'})"


def _column(row: dict[str, Any], wavelengths_nm: list[float]) -> Column:
    if _kind(row) == "hb":
        colour = _CHROMOPHORES[str(row["dataTypeLabel"]).strip().lower()]
    elif 1 <= row["wavelengthIndex"] <= len(wavelengths_nm):
        colour = wavelengths_nm[int(row["wavelengthIndex"]) - 1]
    else:
        raise InputError("a channel has a wavelength that its probe lacks. Export it again.")
    return Column(int(row["sourceIndex"]), int(row["detectorIndex"]), colour)


def _optodes(root: Any) -> Optodes:
    unit = read_text(root, "metaDataTags/LengthUnit")
    # Beside true 3D positions, the 2D ones are only a drawing.
    for space in ("3D", "2D", ""):
        sources = read_array(root, f"probe/sourcePos{space}")
        optodes = Optodes.from_rows(sources, read_array(root, f"probe/detectorPos{space}"), unit)
        if optodes.are_placed:
            break
    return optodes


def _stamps(root: Any, data: Any, n_samples: int) -> tuple[Times, float | None, list[str]]:
    if data["time"].size not in (2, n_samples):
        raise InputError(
            f"it has {n_samples} samples and {data['time'].size} times. Export it again."
        )
    times = data["time"][()].ravel().astype(float)
    is_spacing = len(times) != n_samples
    steps = times[1:] if is_spacing else np.diff(times[:1000])
    notes: list[str] = []
    factor = seconds_per_unit(read_text(root, "metaDataTags/TimeUnit"), steps, notes)
    if not is_spacing:
        return times * factor, None, notes
    start_s, step_s = times * factor
    limits.check_duration(n_samples * step_s)
    return start_s + np.arange(n_samples) * step_s, 1 / step_s if step_s > 0 else None, notes


def _blocks(path: Path, name: str, transposed: bool) -> Iterator[NDArray[Any]]:
    with open_hdf5(path) as file:
        series, offsets = file[name]["dataTimeSeries"], read_array(file[name], "dataOffset").ravel()
        n_samples, width = series.shape[::-1] if transposed else series.shape
        # Whole compressed chunks, or each would be unpacked once for every block that it spans.
        chunk = series.chunks[transposed] if series.chunks else 1
        rows = max(block_rows(width) // chunk, 1) * chunk
        for first in range(0, n_samples, rows):
            part = slice(first, first + rows)
            block = series[:, part].T if transposed else series[part]
            yield block + offsets if offsets.size == width else block


def _events(root: Any, notes: list[str]) -> list[Event]:
    events = []
    for name in members(root, "stim"):
        label = read_text(root, f"{name}/name") or re.sub(r"\D", "", name) or name
        stored = read_array(root, f"{name}/data")
        if stored.size == 0:
            continue
        extras = read_array(root, f"{name}/dataLabels").ravel()[3:].tolist()
        rows = _stimulus_rows(stored, 3 + len(extras))
        if rows is None:
            notes.append(f"Stimulus '{label}' is malformed, and is left out.")
            continue
        for onset_s, duration_s, value, *rest in rows.astype(float).tolist():
            if value not in REJECTED_VALUES:
                pairs = zip(extras, rest, strict=False)
                columns = {str(n).lower(): f"{x:.15g}" for n, x in pairs if np.isfinite(x)}
                events.append(
                    Event(onset_s, label, duration_s if 0 < duration_s < np.inf else 0, columns)
                )
    return events


def _stimulus_rows(stored: NDArray[Any], columns: int) -> NDArray[Any] | None:
    """Return a row of onset, duration, value and any more for each event, or None if malformed."""
    # A bare list is one event only if it is as long as one. Otherwise it may be all onsets.
    if stored.dtype.kind not in "fiu" or not (stored.ndim == 2 or stored.shape == (columns,)):
        return None
    rows = np.atleast_2d(stored)
    # MATLAB may save it columns first, and then the third row holds Homer's marks.
    marks = np.isin(rows, (1, *REJECTED_VALUES))
    if len(rows) == 3 and marks[2].all() and not (rows.shape[1] == 3 and marks[:, 2].all()):
        rows = rows.T
    return rows if rows.shape[1] >= 3 else None
