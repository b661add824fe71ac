"""What a stream's columns and optodes are, in each convention, and how painmon describes its own.

| Convention | Pair and wavelength | Quantity | Positions |
|---|---|---|---|
| XDF | `source`, `detector`, `wavelen` | `type` | `optodes/optode` |
| NIRx | label `1-2:0`, `wavelength` | `type` | `montage/optodes` |
| OxySoft | label `[1] Rx2 - Tx1 [847nm]` | base-10 optical density | the profile's |
| MNE | label `S1_D2 690` | `type` | the profile's |
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from painmon_devices import limits
from painmon_devices.columns import Colour, Column, ColumnMap, Scale, map_columns
from painmon_devices.errors import InputError
from painmon_devices.lsl.description import Description, number, text
from painmon_devices.optodes import Optodes
from painmon_devices.probe import Point
from painmon_devices.profiles import Profile
from painmon_devices.profiles.profile import parse_column
from painmon_devices.recording import Quantity, SignalInfo

_NIRX = re.compile(r"(\d{1,6})-(\d{1,6}):\d+")
_OXYSOFT = re.compile(r"Rx(\d{1,6}) ?- ?Tx(\d{1,6}) ?\[(\d{3,4}) ?nm\]", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:s|d|tx|rx|src|det|source|detector)?[ _]?(\d{1,6})", re.IGNORECASE)
_TYPES: dict[str, Scale] = {
    "intensity": "intensity",
    "nirsraw": "intensity",
    "fnirscwamplitude": "intensity",
    "opticaldensity": "optical_density_ln",
    "fnirsod": "optical_density_ln",
}
_CHROMOPHORES: dict[str, Colour] = {"hbo": "hbo", "nirshbo": "hbo", "hbr": "hbr", "nirshbr": "hbr"}
_NAMES = {
    Quantity.INTENSITY: ("Intensity", "Intensity"),
    Quantity.OPTICAL_DENSITY: ("OpticalDensity", "OpticalDensity"),
    Quantity.HAEMOGLOBIN: ("HbO", "HbR"),
}


@dataclass(frozen=True)
class Claims:
    """What a description says of its light. None is what it leaves to a profile."""

    columns: Sequence[Column | None] | None
    optodes: Optodes | None
    scale: Scale | None
    wavelengths_nm: Sequence[float]


@dataclass(frozen=True, eq=False)
class Layout:
    """A usable stream of light."""

    info: SignalInfo
    columns: ColumnMap


def read_layout(description: Description, profile: Profile | None = None) -> Layout:
    """Map a stream's columns, or refuse it. The caller adds the stream's name to the message."""
    if description.light_id:  # ours is complete, and in units that no profile may reinterpret
        profile = None
    claims = read_claims(description, profile)
    if not description.rate_hz:
        raise InputError("it declares no sampling rate. Set the nominal rate in the sender.")
    limits.check_rate(description.rate_hz)
    columns = map_columns(
        description.columns,
        claims.columns,
        claims.optodes,
        claims.scale,
        profile,
        claims.wavelengths_nm,
    )
    provenance = description.simulated, description.replayed
    return Layout(
        SignalInfo(columns.probe, description.rate_hz, columns.quantity, *provenance), columns
    )


def read_claims(description: Description, profile: Profile | None = None) -> Claims:
    """Read a description in any convention. Where it offers several quantities, take the rawest."""
    if description.is_text:
        raise InputError("it carries text, not light. Choose another stream.")
    limits.check_shape(0, description.columns)
    sources, source_numbers = _optodes(description.desc, "source")
    detectors, detector_numbers = _optodes(description.desc, "detector")
    channels = description.desc.findall("channels/channel")
    columns = [_column(channel, source_numbers, detector_numbers) for channel in channels]
    described = len(channels) + (profile.extra_columns if profile else 0)
    if any(columns) and description.columns not in (len(channels), described):
        # One entry missing from the middle would shift every later column to the wrong pair.
        raise InputError(
            f"it has {description.columns} columns and describes {len(channels)}. Describe them "
            "all or, if the rest follow the light, count them in a profile's extra_columns."
        )
    # Columns that the profile must place can still say what they hold.
    offers = {
        index: _scale(channel, column, profile)
        for index, (channel, column) in enumerate(zip(channels, columns, strict=True))
        if column or (not any(columns) and _type(channel) in _TYPES)
    }
    rawest = ("intensity", "optical_density_ln", "optical_density_log10", None, "haemoglobin_um")
    scale = min(offers.values(), key=rawest.index, default=None)
    kept = [index for index, offer in offers.items() if offer == scale]
    chosen: list[Column | None] = [None] * len(columns)
    for index in kept:
        chosen[index] = columns[index]
    if scale == "haemoglobin_um":
        scale = _haemoglobin_scale({text(channels[index], "unit") for index in kept}, profile)
    wavelengths = (number(nm, ".") for nm in description.desc.findall("painmon/wavelen"))
    return Claims(
        chosen or None,
        Optodes(sources, detectors) if sources and detectors else None,
        scale,
        [nm for nm in wavelengths if nm],
    )


def describe_light(info: SignalInfo) -> dict[str, Any]:
    """The `desc` of our own light, for `description.fill`. Columns run pair by pair."""
    pairs, wavelengths = info.probe.pairs, info.probe.wavelengths_nm
    is_light = info.quantity is not Quantity.HAEMOGLOBIN
    channels = [
        {
            "label": f"{pair.name} {f'{nm:g}' if is_light else kind.lower()}",
            "type": kind,
            "source": f"S{pair.source}",
            "detector": f"D{pair.detector}",
            **({"wavelen": nm} if is_light else {"unit": "micromolar"}),
        }
        for pair in pairs
        for nm, kind in zip(wavelengths, _NAMES[info.quantity], strict=True)
    ]
    points = {("Source", pair.source): pair.source_mm for pair in pairs}
    points |= {("Detector", pair.detector): pair.detector_mm for pair in pairs}
    optodes = [
        {"label": f"{kind[0]}{n}", "function": kind, "location": {"X": x, "Y": y, "Z": z}}
        for (kind, n), (x, y, z) in points.items()
    ]
    return {
        "channels": {"channel": channels},
        "optodes": {"optode": optodes},
        "painmon": {"wavelen": list(wavelengths)},
    }


def _optodes(desc: Element, kind: str) -> tuple[dict[int, Point], dict[str, int]]:
    """Positions by number, and numbers by label. Optodes with names are numbered as listed."""
    listed = desc.findall(f"montage/optodes/{kind}s/{kind}") or [
        optode
        for optode in desc.findall("optodes/optode")
        if text(optode, "function").casefold() == kind
    ]
    labels = [text(optode, "label") for optode in listed]
    numbers = [_number_of(label, {}) for label in labels]
    if not any(numbers):
        numbers = list(range(1, len(listed) + 1))
    for names in (labels, numbers):
        if max(Counter(filter(None, names)).values(), default=0) > 1:
            raise InputError(f"two of its {kind}s have the same label. Correct the sender.")
    flat = desc.find(".//location/z") is None
    known = {index: n for index, n in enumerate(numbers) if n is not None}
    return (
        {n: _location(listed[index], flat) for index, n in known.items()},
        {labels[index]: n for index, n in known.items() if labels[index]},
    )


def _location(optode: Element, flat: bool) -> Point:
    x, y = number(optode, "location/x"), number(optode, "location/y")
    z = 0.0 if flat else number(optode, "location/z")
    return (math.nan,) * 3 if x is None or y is None or z is None else (x, y, z)


def _column(
    channel: Element, sources: Mapping[str, int], detectors: Mapping[str, int]
) -> Column | None:
    if text(channel, "measure").casefold() == "phase":
        return None
    label = text(channel, "label")
    colour = _CHROMOPHORES.get(_type(channel)) or number(channel, "wavelen", "wavelength")
    source = _number_of(text(channel, "source"), sources)
    detector = _number_of(text(channel, "detector"), detectors)
    if colour and source is not None and detector is not None:
        return Column(source, detector, colour)
    if colour and (match := _NIRX.fullmatch(label)):
        return Column(int(match[1]), int(match[2]), colour)
    if match := _OXYSOFT.search(label):
        return Column(int(match[2]), int(match[1]), float(match[3]))
    return parse_column(label)


def _number_of(label: str, numbers: Mapping[str, int]) -> int | None:
    match = _NUMBERED.fullmatch(label)
    return numbers.get(label, int(match[1]) if match else None)


def _type(channel: Element) -> str:
    return re.sub(r"[\s_-]", "", text(channel, "type")).casefold()


def _scale(channel: Element, column: Column | None, profile: Profile | None) -> Scale | None:
    """What a channel holds. Any haemoglobin counts as uM here; its unit is read later."""
    if column and isinstance(column.colour, str):
        return "haemoglobin_um"
    scale = _TYPES.get(_type(channel))
    told = profile.quantity if profile else None
    base_10 = told == "optical_density_log10"
    if _OXYSOFT.search(text(channel, "label")) or (scale == "optical_density_ln" and base_10):
        return "optical_density_log10"
    if (
        scale is None
        and _type(channel) in ("od", "dod")
        and not (base_10 or told == "optical_density_ln")
    ):
        raise InputError(
            "it does not give the base of its optical density. Give --device a profile with "
            "quantity set to optical_density_ln or optical_density_log10."
        )
    return scale


def _haemoglobin_scale(units: set[str], profile: Profile | None) -> Scale:
    from painmon_devices.files.units import haemoglobin_scale  # the readers import this module

    # There are no samples yet by which to judge a unit that is left unsaid.
    return haemoglobin_scale(", ".join(sorted(units)), np.zeros((1, 1)), profile, [])
