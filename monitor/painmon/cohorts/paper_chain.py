"""The offline preprocessing of Lopez-Martinez et al. 2019, section II-B.

Optical density, spline and Savitzky-Golay motion correction, a 0.5 Hz low-pass, Beer-Lambert, then
a GLM of Gaussian bases, the best short channel and a cubic drift. Every step reads the future, so
this is for analysis only: the engine has causal counterparts.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import interpolate, ndimage, signal

from painmon.cohorts.finding import Run
from painmon.pipeline.arrays import Flags, Floats
from painmon.pipeline.frontend.optics import haemoglobin_matrix
from painmon_devices.labels import label_key
from painmon_devices.probe import Pair
from painmon_devices.recording import GAP_S, Event, Quantity, Recording, Times

RATE_HZ = 2.0
LAGS_S = np.arange(-2, 20.25, 1 / RATE_HZ)
"""The times after a stimulus at which its response is given."""
MAX_CONDITIONS = 12
"""Only the commonest labels get a response, so that free-text markers cannot swamp the model."""

_LOW_PASS_HZ = 0.5
_SMOOTHING_S = 6.0
_MOTION_SD = 5.0
_MOTION_FLOOR_OD = 0.02
"""A smaller change in one second could be the cortex's, however quiet the rest."""
_DARK_NOISE_OD = 0.1
_SHORTEST_S = 30.0
_BASIS_CENTRES_S = np.arange(-2.0, 21.0)


@dataclass(frozen=True, eq=False)
class CleanRun:
    """A run's long pairs at `RATE_HZ`. Gaps, and pairs while they are dead, are NaN."""

    pairs: tuple[Pair, ...]
    time_s: Times
    haemoglobin_um: Floats
    """(time, pair, HbO and HbR), less the short channel and the drift."""
    responses_um: dict[str, Floats]
    """By `label_key`: the GLM's response (`LAGS_S`, pair, 2), from its mean before the onset."""
    scalp_removed: Flags
    """Whether each pair had a working short channel to be regressed on."""


def clean_run(run: Run) -> CleanRun:
    """Apply the whole chain to a run's monitored pairs."""
    recording, pairs = run.recording, run.montage.pairs
    rate_hz = recording.info.rate_hz
    wavelengths_nm = recording.info.probe.wavelengths_nm
    # Some files give short pairs no length. Their scale does not matter: the GLM fits a gain.
    to_um = np.array([haemoglobin_matrix(wavelengths_nm, max(p.distance_mm, 8)) for p in pairs])
    long = np.array([not pair.is_short for pair in pairs])
    time_s = np.arange(0, recording.duration_s, 1 / RATE_HZ)
    haemoglobin = np.zeros((len(time_s), len(pairs), 2))
    valid = np.zeros((len(time_s), len(pairs)), bool)
    if recording.duration_s >= _SHORTEST_S:
        density, alive = _optical_density(recording, run.montage.used, to_um)
        density = correct_motion(density, ~alive, rate_hz)
        low_pass = signal.butter(3, _LOW_PASS_HZ, fs=rate_hz, output="sos")
        density = signal.sosfiltfilt(low_pass, density)
        samples = np.arange(density.shape[-1])
        density = interpolate.make_interp_spline(samples, density, k=1, axis=-1)(time_s * rate_hz)
        haemoglobin = np.einsum("phw,pwt->tph", to_um, density)
        valid = alive.all(axis=1).take((time_s * rate_hz).astype(int), axis=-1, mode="clip").T
    return CleanRun(
        tuple(pair for pair in pairs if not pair.is_short),
        time_s,
        *_fit_glm(time_s, haemoglobin, valid, long, recording.events),
    )


def _optical_density(
    recording: Recording, used: tuple[int, ...], to_um: Floats
) -> tuple[Floats, Flags]:
    """Evenly sampled (pair, wavelength, time), bridged where it is invalid, and where it is not."""
    values = np.moveaxis(recording.values[:, used], 0, -1).astype(float, order="C")
    with np.errstate(all="ignore"):
        if recording.info.quantity is Quantity.INTENSITY:
            values = -np.log(values)
        elif recording.info.quantity is Quantity.HAEMOGLOBIN:
            values = np.linalg.inv(to_um) @ values
    rate_hz, stamps_s = recording.info.rate_hz, recording.time_s
    time_s = np.arange(round(recording.duration_s * rate_hz)) / rate_hz
    density = np.zeros((*values.shape[:2], len(time_s)))
    alive = np.zeros(density.shape, bool)
    for column in np.ndindex(values.shape[:2]):
        good = np.abs(values[column]) < 100
        if good.any():
            density[column] = np.interp(time_s, stamps_s[good], values[column][good])
            alive[column] = ~_in_holes(time_s, stamps_s[good])
    # A saturated or frozen detector does not move at all, and one in the dark gives only noise.
    steps, width = np.abs(np.gradient(density, axis=-1)), round(2 * rate_hz)
    flat = ndimage.maximum_filter1d(steps > 0, width) == 0
    dark = ndimage.uniform_filter1d(steps, width) > _DARK_NOISE_OD
    return density, ~ndimage.maximum_filter1d(~alive | flat | dark, 2 * width)


def _in_holes(time_s: Times, stamps_s: Times) -> Flags:
    """Which times lie in a gap between the stamps, or beyond them."""
    edges_s = np.r_[time_s[0], stamps_s, time_s[-1]]
    holes = np.diff(edges_s) > GAP_S
    return np.asarray(holes[np.searchsorted(stamps_s, time_s)]) if holes.any() else time_s < 0


def correct_motion(density: Floats, bridged: Flags, rate_hz: float) -> Floats:
    """Correct optical density (..., time) by the hybrid method of Jahani et al. 2018.

    Motion is an outlying change over one second, with the pulse averaged out. There, and where the
    signal was `bridged`, a spline through the signal is subtracted, which also levels what follows
    a baseline shift. A cubic Savitzky-Golay filter then removes what is left of each spike.
    """
    half = max(1, round(rate_hz / 2))
    knots = ndimage.uniform_filter1d(density, 2 * half + 1)[..., ::half]
    change = np.abs(2 * np.gradient(knots, axis=-1))
    typical = np.ma.median(np.ma.array(change, mask=bridged[..., ::half]), axis=-1).filled(0)
    limit = np.maximum(_MOTION_SD * 1.4826 * typical, _MOTION_FLOOR_OD)
    moving = ndimage.maximum_filter1d(change > limit[..., None], 5) | bridged[..., ::half]
    artefact = np.diff(knots, prepend=knots[..., :1]) * moving
    for column in np.ndindex(limit.shape):
        for (part,) in ndimage.find_objects(ndimage.label(moving[column])[0]):
            steps = artefact[column][part]
            if abs(steps.sum()) < limit[column]:
                steps -= steps.mean()  # a spike: the level after it is the signal's own
    if moving.any():
        samples = np.arange(density.shape[-1])
        spline = interpolate.make_interp_spline(samples[::half], artefact.cumsum(axis=-1), axis=-1)
        density = density - spline(samples)
    reach = math.ceil(_SMOOTHING_S * rate_hz / 2)
    kernel = np.array(signal.savgol_coeffs(2 * reach + 1, 3), ndmin=density.ndim)
    padded = density.take(np.arange(-reach, density.shape[-1] + reach), axis=-1, mode="clip")
    return np.asarray(signal.oaconvolve(padded, kernel, mode="valid", axes=-1))


def _gaussians(lags_s: Times) -> Floats:
    return np.asarray(np.exp(-0.5 * (lags_s[:, None] - _BASIS_CENTRES_S) ** 2))


def _design(time_s: Times, events: tuple[Event, ...]) -> tuple[list[str], Floats]:
    """The conditions, and their regressors (time, condition, basis)."""
    keys = [label_key(event.label) for event in events]
    conditions = [key for key, _ in Counter(keys).most_common(MAX_CONDITIONS)]
    design = np.zeros((len(time_s), len(conditions), len(_BASIS_CENTRES_S)))
    for key, event in zip(keys, events, strict=True):
        if key in conditions:
            near = slice(*np.searchsorted(time_s, [event.onset_s - 7, event.onset_s + 25]))
            design[near, conditions.index(key)] += _gaussians(time_s[near] - event.onset_s)
    return conditions, design


def _fit_glm(
    time_s: Times, haemoglobin: Floats, valid: Flags, long: Flags, events: tuple[Event, ...]
) -> tuple[Floats, dict[str, Floats], Flags]:
    """Fit each long pair on the times when it is valid. Returns the last fields of `CleanRun`."""
    conditions, bases = _design(time_s, events)
    drift = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(time_s)), 3)
    design = np.hstack([drift, bases.reshape(len(time_s), -1)])
    cleaned = np.full(haemoglobin.shape, np.nan)
    weights = np.full((*bases.shape[1:], *haemoglobin.shape[1:]), np.nan)
    scalp_removed = np.zeros(len(long), bool)
    for rows in {rows.tobytes(): rows for rows in valid.T[long]}.values():
        if rows.sum() < _SHORTEST_S * RATE_HZ:
            continue
        # By Frisch and Waugh, one fit of every signal serves whichever short channel is chosen.
        fits = np.tensordot(np.linalg.pinv(design[rows], 1e-6), haemoglobin[rows], 1)
        left = haemoglobin[rows] - np.tensordot(design[rows], fits, 1)
        shorts = np.flatnonzero(~long & (valid[rows].mean(axis=0) > 0.9))
        # A basis whose every trial fell in a gap has nothing to be estimated from.
        seen = (bases[rows].max(axis=0) > 0.9).all(axis=-1)
        for pair in np.flatnonzero(long & (rows == valid.T).all(axis=1)):
            scalp_removed[pair] = len(shorts) > 0
            for colour in range(2):
                y, fit, kept = haemoglobin[:, pair, colour], fits[:, pair, colour], rows
                if len(shorts):
                    best, gain = _best_regressor(left[:, pair, colour], left[:, shorts, colour])
                    y = y - gain * haemoglobin[:, shorts[best], colour]
                    fit = fit - gain * fits[:, shorts[best], colour]
                    kept = rows & valid[:, shorts[best]]
                cleaned[kept, pair, colour] = (y - drift @ fit[:4])[kept]
                weights[seen, :, pair, colour] = fit[4:].reshape(bases.shape[1:])[seen]
    shapes = _gaussians(LAGS_S)
    responses = np.einsum(
        "tb,cbph->ctph", shapes - shapes[LAGS_S <= 0].mean(0), weights[:, :, long]
    )
    return cleaned[:, long], dict(zip(conditions, responses, strict=True)), scalp_removed[long]


def _best_regressor(y: Floats, candidates: Floats) -> tuple[int, float]:
    """The column that correlates most with `y`, and its least-squares gain."""
    products, power = y @ candidates, np.maximum((candidates**2).sum(axis=0), 1e-20)
    best = int(np.argmax(products / np.sqrt(power)))
    return best, float(products[best] / power[best])
