"""How well each pair sits on the scalp, by the two measures of Pollonini et al. (2016).

Both come from the pulse band of the optical density: the scalp coupling index is the correlation
between the wavelengths, and peak power the peak of their cross-correlation's spectrum. The values
are those of MNE-NIRS, which is slow to import and takes one pair at a time.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
from mne.filter import filter_data
from scipy.signal import fftconvolve, periodogram

from painmon.cohorts.finding import Run
from painmon_devices.recording import GAP_S, Quantity, Times
from painmon_models.arrays import Floats

WINDOW_S = 10
"""MNE-NIRS's default, for which its threshold of peak power is meant."""
GOOD_COUPLING, GOOD_PEAK_POWER = 0.8, 0.1
"""The thresholds of QT-NIRS and of MNE-NIRS."""
MOST_WINDOWS = 120
"""Of a longer run, this many are taken at even intervals."""
_LOW_HZ, _HIGH_HZ = 0.5, 2.5  # QT-NIRS's pulse band
_LEAST_HIGH_HZ = 1.5  # MNE-NIRS's own upper edge: 90 beats a minute
_TRANSITION_HZ = 0.3  # of MNE-NIRS's filter
_HEADROOM_HZ = 0.31  # so that the upper transition ends below half the rate


class Coupling(NamedTuple):
    """Each measure is (window, pair), and NaN where the window's light is not whole."""

    time_s: Times
    """Each window's start."""
    coupling_index: Floats
    peak_power: Floats
    band_hz: tuple[float, float]

    @property
    def good_share(self) -> Floats:
        """(pair,): of the windows, those in which both measures reach their thresholds."""
        good = (self.coupling_index >= GOOD_COUPLING) & (self.peak_power >= GOOD_PEAK_POWER)
        return np.asarray(good.mean(axis=0))


def measure_coupling(run: Run) -> Coupling | str:
    """The measures of a run's pairs, or the reason why it cannot have them."""
    recording, rate_hz = run.recording, run.recording.info.rate_hz
    high_hz, width = min(_HIGH_HZ, rate_hz / 2 - _HEADROOM_HZ), math.ceil(WINDOW_S * rate_hz)
    whole = len(recording.time_s) // width
    if recording.info.quantity is Quantity.HAEMOGLOBIN:
        return "They need light, and this recording holds haemoglobin."
    if high_hz < _LEAST_HIGH_HZ:
        return f"At {rate_hz:.3g} Hz the samples are too few to show the pulse."
    if whole < 2:
        return f"They need {2 * WINDOW_S} s of signal."
    starts = np.linspace(0, whole - 1, min(whole, MOST_WINDOWS)).round().astype(int) * width
    rows = starts[:, None] + np.arange(width)
    density = recording.values[rows][:, :, run.montage.used].astype(float)
    with warnings.catch_warnings(action="ignore"):  # dead pairs divide by zero, and get NaN
        if recording.info.quantity is Quantity.INTENSITY:
            density = -np.log(density)
        # The windows are joined by their changes, since a step would ring at both wavelengths.
        changes = np.diff(density, axis=1, prepend=density[:, :1])
        valid = np.isfinite(changes)
        joined = np.where(valid, changes, 0).reshape(-1, *density.shape[2:]).cumsum(axis=0)
        index, power = _measures(joined, rate_hz, high_hz)
    has_gap = np.diff(recording.time_s[rows]).max(axis=1) > GAP_S
    is_whole = (valid.all(axis=1) & changes.any(axis=1)).all(axis=-1) & ~has_gap[:, None]
    return Coupling(
        time_s=recording.time_s[starts],
        coupling_index=np.where(is_whole, index, np.nan),
        peak_power=np.where(is_whole, power, np.nan),
        band_hz=(_LOW_HZ, high_hz),
    )


def _measures(density: Floats, rate_hz: float, high_hz: float) -> tuple[Floats, Floats]:
    """The index and the peak power, each (window, pair), of whole windows end to end."""
    pulse = filter_data(
        density.T.copy(),
        rate_hz,
        _LOW_HZ,
        high_hz,
        l_trans_bandwidth=_TRANSITION_HZ,
        h_trans_bandwidth=_TRANSITION_HZ,
        verbose="error",
    )
    width, index, power = math.ceil(WINDOW_S * rate_hz), [], []
    # MNE-NIRS leaves out the very last sample.
    for window in np.split(pulse[..., :-1], range(width, len(density), width), axis=-1):
        first, second = window / window.std(axis=-1, keepdims=True)
        index.append((first * second).mean(axis=-1) - first.mean(axis=-1) * second.mean(axis=-1))
        cross_correlation = fftconvolve(first, second[:, ::-1], axes=-1) / width
        power.append(periodogram(cross_correlation, rate_hz, "hamming")[1].max(axis=-1))
    return np.array(index), np.array(power)
