"""The paper's features: five statistics of each band of the window's Morlet scalogram."""

import numpy as np
from numba import njit

from painmon.pipeline.frontend.haemoglobin import RATE_HZ
from painmon.pipeline.morlet import VLFO, transform
from painmon_models.arrays import Floats, Singles

STATISTICS = ("mean", "maximum", "standard deviation", "time of the maximum", "slope")
"""Of |T| in one band. The last two are those of its mean over the band's frequencies."""


def paper_features(window_um: Floats) -> Floats:
    """The features of a (time, channel) window, by channel, then band, then statistic."""
    return _summarise(transform(window_um)).ravel()


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _summarise(parts: Singles) -> Floats:
    channels, _, frequencies, samples = parts.shape
    features = np.empty((channels, 2, len(STATISTICS)))
    time_s = (np.arange(samples) - (samples - 1) / 2) / RATE_HZ
    total, power, top = np.empty((3, samples), np.float32)
    for channel in range(channels):
        for band, (first, stop) in enumerate(((0, VLFO), (VLFO, frequencies))):
            total[:] = power[:] = top[:] = 0
            for frequency in range(first, stop):
                real, imaginary = parts[channel, 0, frequency], parts[channel, 1, frequency]
                for t in range(samples):
                    square = real[t] * real[t] + imaginary[t] * imaginary[t]
                    total[t] += np.sqrt(square)
                    power[t] += square
                    top[t] = max(top[t], square)
            rows = stop - first
            mean = total.mean() / rows
            spread = np.sqrt(abs(power.mean() / rows - mean * mean))
            slope = (total * time_s).sum() / (time_s * time_s).sum() / rows
            peak_s = total.argmax() / RATE_HZ
            features[channel, band] = mean, np.sqrt(np.float64(top.max())), spread, peak_s, slope
    return features
