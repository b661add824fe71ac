"""Making an MNE `Raw`. Importing this is slow."""

from typing import Any

import mne
import numpy as np

from painmon_devices.probe import Probe
from painmon_models.arrays import Floats


def new_raw(probe: Probe, values: Floats, rate_hz: float, kinds: tuple[str, str]) -> Any:
    """`values` is (time, pair, colour), evenly sampled. `kinds` are the colours' types in MNE."""
    endings = kinds if kinds[0] != kinds[1] else [f"{nm:.0f}" for nm in probe.wavelengths_nm]
    names = [f"{pair.name} {ending}" for pair in probe.pairs for ending in endings]
    info = mne.create_info(names, rate_hz, list(kinds) * len(probe.pairs))
    for number, channel in enumerate(info["chs"]):
        pair = probe.pairs[number // 2]
        channel["loc"][:9] = np.r_[pair.midpoint_mm, pair.source_mm, pair.detector_mm] / 1000
        channel["loc"][9] = probe.wavelengths_nm[number % 2]
    return mne.io.RawArray(values.reshape(len(values), -1).T, info, verbose="error")
