"""Figures that describe a forehead's noise, measured alike on real and simulated light."""

import numpy as np
from scipy import signal

from painmon_devices.simulator.head import Head

RATE_HZ = 5.0


def haemoglobin_um(probe, light):
    return Head(probe).haemoglobin_um(-np.log(light / light.mean(axis=0, dtype=float)))


def band(values, low_hz, high_hz):
    sections = signal.butter(3, [low_hz, high_hz], "band", fs=RATE_HZ, output="sos")
    return signal.sosfiltfilt(sections, values, axis=0)


def correlations(a, b):
    a, b = ((x - x.mean(axis=0)) / x.std(axis=0) for x in (a, b))
    return a.T @ b / len(a)


def between_columns(a):
    return correlations(a, a)[np.triu_indices(a.shape[1], 1)]


def residual(values, regressors):
    return values - regressors @ np.linalg.lstsq(regressors, values)[0]


def detectability(hb, pattern):
    """d' of a 0.1 uM dip at 8 s, for a matched filter learnt on one half and tried on the other."""
    windows = np.lib.stride_tricks.sliding_window_view(hb[::5], 20, axis=0)
    x = np.arange(20) / 8
    dip = 0.1 * (x * np.exp(1 - x)) ** 6
    target = (pattern[..., None] * (dip - dip.mean())).ravel()
    halves = np.array_split((windows - windows.mean(-1, keepdims=True)).reshape(-1, target.size), 2)
    scores = []
    for learn, test in (halves, halves[::-1]):
        covariance = np.cov(learn.T)
        weights = np.linalg.solve(covariance + 0.05 * np.diag(np.diag(covariance)), target)
        scores.append(weights @ target / (test @ weights).std())
    return np.mean(scores)


def measure(probe, light):
    """Named figures of light (time, pair, wavelength) at 5 Hz. Each is a median over pairs."""
    short = np.array([pair.is_short for pair in probe.pairs])
    long = ~short
    hb = haemoglobin_um(probe, light)
    slow = band(hb, 0.01, 0.2)
    hbo, hbr = slow[..., 0], slow[..., 1]
    hz, power = signal.welch(hb[:, long, 0], RATE_HZ, nperseg=512, axis=0, detrend="linear")
    fitted = (hz > 0.015) & (hz < 0.5)
    coherence_hz, coherence = signal.coherence(
        hb[:, long, :1], hb[:, None, short, 0], RATE_HZ, nperseg=256, axis=0
    )
    mayer_coherence = coherence[(coherence_hz > 0.04) & (coherence_hz < 0.15)].mean(axis=0)
    left = residual(slow[:, long].reshape(len(hb), -1), slow[:, short].reshape(len(hb), -1))
    left_hbo, left_hbr = left[:, ::2], left[:, 1::2]
    pulse = band(np.log(light.astype(float)), 0.5, 2.4)
    steps = np.diff(slow[::5, long, 0], axis=0)
    figures = {
        "HbO SD, long, 0.01-0.2 Hz (uM)": hbo[:, long].std(axis=0),
        "HbO SD, short, 0.01-0.2 Hz (uM)": hbo[:, short].std(axis=0),
        "HbO SD, long, unfiltered (uM)": hb[:, long, 0].std(axis=0),
        "HbO SD, long, 0.01-0.04 Hz (uM)": band(hb[:, long, 0], 0.01, 0.04).std(axis=0),
        "HbO SD, long, 0.04-0.15 Hz (uM)": band(hb[:, long, 0], 0.04, 0.15).std(axis=0),
        "HbO SD, long, 0.15-0.5 Hz (uM)": band(hb[:, long, 0], 0.15, 0.5).std(axis=0),
        "HbO spectral slope, 0.015-0.5 Hz": np.polyfit(
            *map(np.log, (hz[fitted], power[fitted])), 1
        )[0],
        "HbO kurtosis of 1 s steps": (steps**4).mean(axis=0) / steps.var(axis=0) ** 2,
        "HbR/HbO SD, long": (hbr.std(axis=0) / hbo.std(axis=0))[long],
        "HbR/HbO SD, short": (hbr.std(axis=0) / hbo.std(axis=0))[short],
        "HbO-HbR correlation, long": np.diag(correlations(hbo, hbr))[long],
        "HbO-HbR correlation, short": np.diag(correlations(hbo, hbr))[short],
        "HbO correlation, long-long": between_columns(hbo[:, long]),
        "HbR correlation, long-long": between_columns(hbr[:, long]),
        "HbO correlation, short-short": between_columns(hbo[:, short]),
        "HbO correlation, long-best short": correlations(hbo[:, long], hbo[:, short]).max(axis=1),
        "HbO coherence, long-best short, 0.04-0.15 Hz": mayer_coherence.max(axis=1),
        "Residual HbO SD (uM)": left_hbo.std(axis=0),
        "Residual HbO SD, 0.04-0.15 Hz (uM)": band(left_hbo, 0.04, 0.15).std(axis=0),
        "Residual HbR SD (uM)": left_hbr.std(axis=0),
        "Residual HbO correlation, long-long": between_columns(left_hbo),
        "Residual HbO-HbR correlation": np.diag(correlations(left_hbo, left_hbr)),
        "d' of a 0.1 uM response": detectability(band(hb, 0.005, 0.4), np.outer(long, [1, -0.3])),
        "Pulse HbO SD, long (uM)": band(hb[:, long, 0], 0.6, 1.8).std(axis=0),
        "Pulse HbO SD, short (uM)": band(hb[:, short, 0], 0.6, 1.8).std(axis=0),
        "Coupling index, long": np.diag(correlations(pulse[..., 0], pulse[..., 1]))[long],
        "Coupling index, short": np.diag(correlations(pulse[..., 0], pulse[..., 1]))[short],
        "Coupling index, worst pair": np.diag(correlations(pulse[..., 0], pulse[..., 1])).min(),
    }
    return {name: float(np.median(values)) for name, values in figures.items()}
