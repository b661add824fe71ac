"""What an MNE `Raw` holds, for the formats that MNE reads."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from painmon_devices import limits
from painmon_devices.errors import InputError
from painmon_devices.files.contents import Contents, Geometry, block_rows
from painmon_devices.files.events import trigger_events
from painmon_devices.files.gaps import GAP_LABEL
from painmon_devices.optodes import Optodes
from painmon_devices.profile import Scale, parse_column
from painmon_devices.recording import Event

_SCALES: dict[tuple[str, ...], Scale] = {
    ("fnirs_cw_amplitude",): "intensity",
    ("fnirs_od",): "optical_density_ln",
    ("hbo", "hbr"): "haemoglobin_molar",
}
"""By MNE's channel types, the least processed first."""
_OTHER_KINDS = {"fnirs_fd": "frequency-domain", "fnirs_td": "time-domain"}
_MNE_BOOKKEEPING = re.compile("bad[_ ]|edge boundary", re.IGNORECASE)
_TRIGGER_CHANNELS = ("Mark", "STI 014", "STI101")


def read_with_mne(reader: str, path: Path, **options: Any) -> Contents:
    """Read a file with the function of that name in `mne.io`."""
    import mne

    # Its warnings are about file names, dates and the like, which painmon does not use.
    with warnings.catch_warnings(action="ignore"):
        raw = getattr(mne.io, reader)(path, verbose="critical", **options)
    return raw_contents(raw)


def raw_contents(raw: Any) -> Contents:
    """The fNIRS channels of a `Raw`. Those marked bad read as NaN, and so count as dead."""
    types = raw.get_channel_types()
    wanted = next((wanted for wanted in _SCALES if set(wanted) & set(types)), None)
    if wanted is None:
        found = ", ".join(sorted({_OTHER_KINDS.get(kind[:8], kind) for kind in types}))
        raise InputError(f"it holds {found} data, and no continuous-wave fNIRS. Export that.")
    picks = [number for number, kind in enumerate(types) if kind in wanted]
    rate_hz, n_samples = float(raw.info["sfreq"]), int(raw.n_times)
    limits.check_shape(n_samples, len(picks))
    limits.check_rate(rate_hz)
    limits.check_duration(n_samples / rate_hz)
    return Contents(
        _geometry([raw.info["chs"][number] for number in picks]),
        _SCALES[wanted],
        len(picks),
        _blocks(raw, picks),
        raw.times,
        rate_hz,
        _events(raw),
    )


def _geometry(channels: list[dict[str, Any]]) -> Geometry:
    columns = [parse_column(channel["ch_name"]) for channel in channels]
    sources, detectors, wavelengths = {}, {}, []
    for column, channel in zip(columns, channels, strict=True):
        _, _, _, x, y, z, u, v, w, nm, *_ = channel["loc"].tolist()
        if column:
            sources[column.source], detectors[column.detector] = (x, y, z), (u, v, w)
        if limits.MIN_WAVELENGTH_NM <= nm <= limits.MAX_WAVELENGTH_NM:
            wavelengths.append(nm)
    return Geometry(columns, Optodes(sources, detectors, "m"), wavelengths)


def _blocks(raw: Any, picks: list[int]) -> Iterator[NDArray[Any]]:
    rows = block_rows(len(picks))
    bad = [raw.ch_names[pick] in raw.info["bads"] for pick in picks]
    for first in range(0, raw.n_times, rows):
        block = raw.get_data(picks, first, min(first + rows, raw.n_times), verbose="critical").T
        yield np.where(bad, np.nan, block)


def _events(raw: Any) -> list[Event]:
    events = [
        Event(float(mark["onset"] - raw.first_time), str(label), float(mark["duration"]))
        for mark in raw.annotations
        if (label := mark["description"]) == GAP_LABEL or not _MNE_BOOKKEEPING.match(label)
    ]
    for name in (name for name in _TRIGGER_CHANNELS if name in raw.ch_names and not events):
        levels = np.nan_to_num(raw.get_data([name], verbose="critical")[0]).clip(0)
        events += trigger_events(raw.times, levels)
    return events
