"""A whole run's Morlet scalogram, by PyWavelets."""

import math

import numpy as np

from painmon.pipeline.frontend.haemoglobin import RATE_HZ
from painmon_models.arrays import Floats

FREQUENCIES_HZ = 0.01 * 2 ** (np.arange(57) / 10)
"""The paper's frequencies, carried on up to the low-pass."""
_CYCLES = 6 / (2 * math.pi)
_WAVELET = f"cmor2.0-{_CYCLES:.6f}"
"""The paper's Morlet wavelet, with w0 = 6."""
EDGE_S = math.sqrt(2) * _CYCLES / FREQUENCIES_HZ
"""How far in from each end a frequency is distorted (Torrence and Compo 1998)."""


def scalogram(signal_um: Floats, most_columns: int) -> Floats:
    """(frequency, time): the amplitude, in uM, of the waves in a signal at `RATE_HZ`.

    A longer signal's columns are means over equal stretches of time.
    """
    import pywt
    from scipy.signal import detrend

    level_um = detrend(signal_um)
    edges = np.linspace(0, len(level_um), min(most_columns, len(level_um)) + 1).astype(int)
    rows = []
    for scale in _CYCLES * RATE_HZ / FREQUENCIES_HZ:  # one at a time, to bound the memory
        amplitude_um = 2 * np.abs(pywt.cwt(level_um, scale, _WAVELET, method="fft")[0][0])
        rows.append(np.add.reduceat(amplitude_um, edges[:-1]) / np.diff(edges) / math.sqrt(scale))
    return np.array(rows)
