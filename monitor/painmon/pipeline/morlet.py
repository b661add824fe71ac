"""The Morlet transform of a fixed window, as a matrix (Lopez-Martinez et al. 2019, eq. 1 and 2).

    T(a, b) = 1/sqrt(a) sum_t x(t) conj(psi((t - b) / a)) dt,    a = w0 / (2 pi f)

with w0 = 6, and x zero outside the window.
"""

import numpy as np
from numpy.typing import NDArray

from painmon.pipeline.arrays import Floats

FREQUENCIES_HZ = 0.01 * 2 ** (np.arange(40) / 10)
"""The first 30 are the very-low-frequency band and the last 10 the low-frequency band."""
VLFO = 30
_W0 = 6.0


def morlet_matrix(times_s: Floats, frequencies_hz: Floats) -> NDArray[np.complex128]:
    """The (frequency, time b, time t) matrix that transforms evenly spaced samples."""
    scale = (_W0 / (2 * np.pi * frequencies_hz))[:, None, None]
    u = (times_s - times_s[:, None]) / scale
    norm = (1 + np.exp(-(_W0**2)) - 2 * np.exp(-0.75 * _W0**2)) ** -0.5 * np.pi**-0.25
    psi = norm * np.exp(-(u**2) / 2) * (np.exp(1j * _W0 * u) - np.exp(-(_W0**2) / 2))
    matrix: NDArray[np.complex128] = psi.conj() / np.sqrt(scale) * (times_s[1] - times_s[0])
    return matrix


def morlet_basis(times_s: Floats, count: int) -> Floats:
    """(count, time) waveforms that span the signed Morlet coefficients of both bands.

    The coefficients of a 20 s window are so redundant that a few principal ones hold them all.
    Each waveform's length is its share of their amplitude, the first being 1.
    """
    matrix = morlet_matrix(times_s, FREQUENCIES_HZ).reshape(-1, len(times_s))
    power, vectors = np.linalg.eigh((matrix.conj().T @ matrix).real)
    basis: Floats = (vectors * np.sqrt(np.abs(power) / power[-1])).T[::-1][:count]
    return basis
