"""The paper's features: five statistics of each band of the 20 s window's Morlet scalogram.

Per channel and band: the mean, maximum and standard deviation of |T|, then the time of the
maximum and the slope of the band's mean over time.

The transform is one fixed matrix, and two facts make it cheap. Reversing the window conjugates
and reverses T, so the window's even and odd parts give both halves of T from one half's products.
And each part has rank 7, to one part in 10,000.
"""

from functools import cache

import numpy as np
from numba import njit

from painmon.pipeline.arrays import Floats, Singles
from painmon.pipeline.frontend.haemoglobin import RATE_HZ
from painmon.pipeline.frontend.quality import WINDOW_S
from painmon.pipeline.morlet import FREQUENCIES_HZ, VLFO, morlet_matrix

SAMPLES = WINDOW_S * RATE_HZ
_HALF = SAMPLES // 2
_RANK = 7
_CELLS = len(FREQUENCIES_HZ) * _HALF
_VLFO_CELLS = VLFO * _HALF


def scalogram(window_um: Floats) -> Floats:
    """|T| as (frequency, time), of one channel's window."""
    magnitude = np.empty((2, _CELLS), np.float32)
    _magnitude(np.array(window_um, np.float64)[:, None], 0, *_factors(), magnitude)
    early, late = magnitude.reshape(2, -1, _HALF)
    return np.hstack([early, late[:, ::-1]], dtype=np.float64)


def paper_features(window_um: Floats) -> Floats:
    """The 10 features of each channel of a (time, channel) window, channel by channel."""
    features = np.empty(10 * window_um.shape[1])
    _features(window_um, *_factors(), features)
    return features


@cache
def _factors() -> tuple[Floats, Singles]:
    """(parity, rank, time) projections, and (real or imaginary, parity, rank, cell) expansions."""
    matrix = morlet_matrix(np.arange(SAMPLES) / RATE_HZ, FREQUENCIES_HZ)
    early = (matrix - matrix.mean(-1, keepdims=True))[:, :_HALF].reshape(_CELLS, SAMPLES)
    parts = np.stack([early + early[:, ::-1], early - early[:, ::-1]]) / 2
    vectors = np.linalg.eigh((parts.conj().mT @ parts).real).eigenvectors[..., -_RANK:]
    expansion = (parts @ vectors).mT
    return vectors.mT.copy(), np.ascontiguousarray([expansion.real, expansion.imag], np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _magnitude(
    window: Floats, channel: int, project: Floats, expand: Singles, magnitude: Singles
) -> None:
    """Fill `magnitude[0]` with the early half of |T|, and `[1]` with the late half, reversed."""
    c = np.empty((2, _RANK), np.float32)
    for parity in range(2):
        for rank in range(_RANK):
            total = 0.0
            for t in range(SAMPLES):
                total += project[parity, rank, t] * window[t, channel]
            c[parity, rank] = total
    for cell in range(_CELLS):
        even_re = even_im = odd_re = odd_im = np.float32(0)
        for rank in range(_RANK):
            even_re += c[0, rank] * expand[0, 0, rank, cell]
            even_im += c[0, rank] * expand[1, 0, rank, cell]
            odd_re += c[1, rank] * expand[0, 1, rank, cell]
            odd_im += c[1, rank] * expand[1, 1, rank, cell]
        re, im = even_re + odd_re, even_im + odd_im
        magnitude[0, cell] = np.sqrt(re * re + im * im)
        re, im = even_re - odd_re, even_im - odd_im
        magnitude[1, cell] = np.sqrt(re * re + im * im)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _features(window: Floats, project: Floats, expand: Singles, features: Floats) -> None:
    magnitude = np.empty((2, _CELLS), np.float32)
    course = np.empty(SAMPLES, np.float32)
    for channel in range(window.shape[1]):
        _magnitude(window, channel, project, expand, magnitude)
        _band(magnitude, 0, _VLFO_CELLS, course, features[10 * channel :])
        _band(magnitude, _VLFO_CELLS, _CELLS, course, features[10 * channel + 5 :])


@njit(cache=True, inline="always")
def _band(magnitude: Singles, first: int, stop: int, course: Singles, out: Floats) -> None:
    rows = (stop - first) // _HALF
    total = squares = np.float32(0)
    top = np.int32(0)
    for half in range(2):
        cells = magnitude[half, first:stop]
        bits = cells.view(np.int32)  # ordered as the floats are, and their maximum vectorises
        for cell in range(len(cells)):
            total += cells[cell]
            squares += cells[cell] * cells[cell]
        for cell in range(len(bits)):
            top = max(top, bits[cell])
        for t in range(_HALF):
            column = np.float32(0)
            for row in range(rows):
                column += cells[row * _HALF + t]
            course[SAMPLES - 1 - t if half else t] = column
    mean = total / (rows * SAMPLES)
    peak, moment = 0, 0.0
    for t in range(SAMPLES):
        moment += (t - (SAMPLES - 1) / 2) * course[t]
        if course[t] > course[peak]:
            peak = t
    out[0] = mean
    out[1] = np.int32(top).view(np.float32)
    out[2] = np.sqrt(abs(squares / (rows * SAMPLES) - mean * mean))
    out[3] = peak / RATE_HZ
    out[4] = moment / rows * RATE_HZ * 12 / (SAMPLES * (SAMPLES**2 - 1))
