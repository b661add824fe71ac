"""Homer and TechEn `.nirs` recordings and `.SD` probe files, which are MATLAB files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from painmon_devices import limits
from painmon_devices.errors import InputError
from painmon_devices.files import matlab
from painmon_devices.files.contents import Contents, Geometry
from painmon_devices.optodes import Optodes
from painmon_devices.profile import Column, Profile
from painmon_devices.recording import Event, Times

NAME = "Homer .nirs"


def claims(path: Path) -> bool:
    return path.suffix.lower() == ".nirs"


def read(path: Path, profile: Profile | None) -> Contents:
    shapes = matlab.shapes_in(path)
    if missing := [name for name in ("d", "t", "SD") if name not in shapes]:
        raise InputError(
            f"it lacks {' and '.join(missing)}, so it is cut short or no .nirs recording. "
            "Copy or export it again."
        )
    n_samples = max(shapes["t"]) if min(shapes["t"]) else 0
    if n_samples not in shapes["d"]:
        raise InputError(
            f"t has {n_samples} times, and d has shape {shapes['d']}. Export it again."
        )
    transposed = shapes["d"][0] != n_samples
    width = shapes["d"][0 if transposed else 1]
    limits.check_shape(n_samples, width)
    mat = matlab.load(path, ["t", "s", "SD", "SD3D", "ml", "CondNames"])
    geometry = _geometry(mat)
    if len(geometry.columns or ()) != width:
        raise InputError(f"its measurement list does not fit its {width} columns. Export it again.")
    light = _light(path, transposed)
    stamps_s = np.asarray(mat["t"], float).ravel()
    return Contents(geometry, "intensity", width, light, stamps_s, events=_events(mat, stamps_s))


def read_geometry(path: Path) -> Geometry:
    mat = matlab.load(path, ["SD", "SD3D", "ml"])
    if "SD" not in mat:
        raise InputError("it holds no SD structure. Name the probe's .SD file.")
    return _geometry(mat)


def _light(path: Path, transposed: bool) -> Iterator[NDArray[Any]]:
    light = matlab.load(path, ["d"])["d"]
    yield light.T if transposed else light


def _geometry(mat: dict[str, Any]) -> Geometry:
    probe = mat["SD"]
    wavelengths = dict(enumerate(np.ravel(probe["Lambda"]).astype(float).tolist(), 1))
    rows = np.atleast_2d(probe["MeasList"] if "MeasList" in probe else mat["ml"]).astype(int)
    columns = [Column(s, d, wavelengths[colour]) for s, d, _, colour in rows[:, :4].tolist()]
    # Where there are true 3D positions, SrcPos and DetPos are only a drawing.
    for holder, suffix in ((mat.get("SD3D", {}), ""), (probe, "3D"), (probe, "")):
        unit = holder.get("SpatialUnit")
        sources, detectors = (holder.get(f"{kind}Pos{suffix}", ()) for kind in ("Src", "Det"))
        optodes = Optodes.from_rows(sources, detectors, unit if isinstance(unit, str) else None)
        if optodes.are_placed:
            break
    return Geometry(columns, optodes, list(wavelengths.values()))


def _events(mat: dict[str, Any], stamps_s: Times) -> list[Event]:
    marks = mat.get("s", ())
    marks = np.asarray(marks.toarray() if hasattr(marks, "toarray") else marks, float)
    if marks.size == 0:
        return []
    if len(stamps_s) not in marks.shape:
        raise InputError("its stimulus matrix s is not as long as t. Export it again.")
    marks = (marks if len(marks) == len(stamps_s) else marks.T).reshape(len(stamps_s), -1)
    names = [str(n).strip() if np.size(n) else "" for n in np.atleast_1d(mat.get("CondNames", ()))]
    events = []
    for number, column in enumerate(marks.T):
        label = names[number] if number < len(names) and names[number] else str(number + 1)
        # A mark held over several samples is one stimulus. Rejected trials are negative.
        edges = np.flatnonzero(np.diff(column > 0, prepend=False, append=False))
        for first, stop in edges.reshape(-1, 2):
            held_s = float(stamps_s[stop - 1] - stamps_s[first])
            events.append(Event(float(stamps_s[first]), label, held_s))
    return events
