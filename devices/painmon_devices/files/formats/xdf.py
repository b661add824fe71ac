"""XDF, as LabRecorder writes it: one stream of light, and the marker streams beside it."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from painmon_devices import limits
from painmon_devices.clock import timeline
from painmon_devices.errors import InputError
from painmon_devices.files.contents import Contents, Geometry
from painmon_devices.files.events import trigger_events
from painmon_devices.labels import label_key
from painmon_devices.lsl.description import (
    LONGEST_HEADER,
    Description,
    belongs,
    marker_label,
    parse_description,
)
from painmon_devices.lsl.layout import read_claims
from painmon_devices.profile import Profile
from painmon_devices.recording import Event

NAME = "XDF"

_STREAM_HEADER, _SAMPLES = 2, 3
_SAME_MARKER_S = 0.05


@dataclass
class _Stream:
    number: int
    description: Description
    samples: int = 0


def claims(path: Path) -> bool:
    return path.suffix.lower() == ".xdf"


def read(path: Path, profile: Profile | None) -> Contents:
    streams = _scan(path)
    light = _choose(path, streams, profile)
    ours = light.description
    if ours.light_id:  # painmon's own stream is in units that no profile may reinterpret
        profile = None
    if limits.rate_is_supported(ours.rate_hz):
        limits.check_duration(light.samples / ours.rate_hz)
    said = read_claims(ours, profile)
    others = [s.description for s in streams if s.description.is_light and s is not light]
    # Markers that no device has a better claim to are the whole experiment's.
    markers = [
        stream
        for stream in streams
        if stream.description.is_markers and belongs(stream.description, ours, others) is not False
    ]
    loaded = _load(path, [light, *markers])
    return Contents(
        Geometry(said.columns, said.optodes, said.wavelengths_nm),
        said.scale,
        ours.columns,
        [loaded[light.number]["time_series"]],
        loaded[light.number]["time_stamps"],
        ours.rate_hz or None,
        _events([(stream.description, loaded[stream.number]) for stream in markers]),
        ours.simulated,
    )


def _scan(path: Path) -> list[_Stream]:
    """List the streams that have samples. pyxdf cannot count them, and forgives truncation."""
    streams: dict[int, _Stream] = {}
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(4) != b"XDF:":
            raise ValueError("it does not begin with XDF:")
        while file.tell() < size:
            length = _length(file)
            end = file.tell() + length
            if end > size or length < 2:
                raise EOFError("its last chunk is incomplete")
            tag, number = _integer(file, 2), _integer(file, 4)
            if tag == _STREAM_HEADER:
                header = file.read(min(length - 6, LONGEST_HEADER + 1)).decode(errors="replace")
                streams[number] = _Stream(number, parse_description(header))
            elif tag == _SAMPLES:
                streams[number].samples += _length(file)
            file.seek(end)
    return [stream for stream in streams.values() if stream.samples]


def _integer(file: BinaryIO, size: int) -> int:
    return int.from_bytes(file.read(size), "little")


def _length(file: BinaryIO) -> int:
    size = _integer(file, 1)
    if size not in (1, 4, 8):
        raise ValueError(f"no chunk begins at byte {file.tell() - 1}")
    return _integer(file, size)


def _choose(path: Path, streams: list[_Stream], profile: Profile | None) -> _Stream:
    if profile and profile.stream:
        lights = [stream for stream in streams if stream.description.name == profile.stream]
    else:
        lights = [stream for stream in streams if stream.description.is_light]
    if len(lights) > 1 and profile and (columns := profile.column_list()):
        width = len(columns) + profile.extra_columns
        lights = [stream for stream in lights if stream.description.columns == width] or lights
    if len(lights) == 1:
        return lights[0]
    named = f" named '{profile.stream}'" if profile and profile.stream else ""
    loaded = _load(path, lights) if lights else {}
    listing = "".join(f"\n  {_summary(stream, loaded.get(stream.number))}" for stream in streams)
    raise InputError(
        f'it holds {len(lights) or "no"} NIRS streams{named}. Choose one with stream = "NAME" in '
        "a --device profile, which must also give the columns, quantity and positions of a "
        f"stream with no channel labels. Its streams with samples are:{listing or ' none.'}"
    )


def _summary(stream: _Stream, loaded: Any) -> str:
    about = stream.description
    facts = [about.type, f"{stream.samples} samples"]
    if loaded is not None and stream.samples > 1:
        labelled = about.desc.find("channels/channel") is not None
        facts += [
            f"{about.columns} columns{'' if labelled else ' with no channel labels'}",
            f"declares {about.rate_hz:.2f} Hz",
            f"runs at {timeline(loaded['time_stamps']).rate_hz:.2f} Hz",
        ]
    return f"{about.name}: {', '.join(facts)}"


def _load(path: Path, streams: list[_Stream]) -> dict[int, Any]:
    import pyxdf

    for stream in streams:
        limits.check_shape(stream.samples, stream.description.columns)
    logging.getLogger("pyxdf.pyxdf").disabled = True  # it logs tracebacks, and carries on
    # Dejittering would close real gaps.
    numbers = [stream.number for stream in streams]
    found, _ = pyxdf.load_xdf(path, select_streams=numbers, dejitter_timestamps=False)
    loaded = {each["info"]["stream_id"]: each for each in found}
    if any(len(loaded[stream.number]["time_stamps"]) != stream.samples for stream in streams):
        raise ValueError("some of its samples are unreadable")
    return loaded


def _events(streams: list[tuple[Description, Any]]) -> list[Event]:
    """Programs often mirror their markers on a second stream, and each must count once."""
    events: list[Event] = []
    for description, loaded in streams:
        stamps_s, samples = loaded["time_stamps"], loaded["time_series"]
        if description.rate_hz:
            events += trigger_events(stamps_s, np.asarray(samples)[:, 0])
        else:
            labels = zip(stamps_s.tolist(), map(marker_label, samples), strict=True)
            events += [Event(stamp_s, label) for stamp_s, label in labels if label]
    kept, latest_s = [], dict[str, float]()
    for event in sorted(events, key=lambda event: event.onset_s):
        key = label_key(event.label)
        if event.onset_s - latest_s.get(key, -np.inf) > _SAME_MARKER_S:
            kept.append(event)
            latest_s[key] = event.onset_s
    return kept
