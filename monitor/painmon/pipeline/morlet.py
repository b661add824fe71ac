"""The Morlet transform of a fixed window, as a matrix (Lopez-Martinez et al. 2019, eq. 1 and 2).

    T(a, b) = 1/sqrt(a) sum_t x(t) conj(psi((t - b) / a)) dt,    a = w0 / (2 pi f)

with w0 = 6, and x zero outside the window.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from painmon.pipeline.frontend.haemoglobin import RATE_HZ
from painmon_models.arrays import Floats, Singles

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


def transform(window_um: Floats) -> Singles:
    """T of a demeaned (time, channel) window: (channel, real or imaginary, frequency, time)."""
    project, expand = _factors(len(window_um))
    parts: Singles = (window_um.T @ project).astype(np.float32) @ expand
    return parts.reshape(-1, 2, len(FREQUENCIES_HZ), len(window_um))


@cache
def _factors(samples: int) -> tuple[Floats, Singles]:
    """The transform as the product of two thin matrices, to one part in 10,000."""
    matrix = morlet_matrix(np.arange(samples) / RATE_HZ, FREQUENCIES_HZ).reshape(-1, samples)
    matrix -= matrix.mean(-1, keepdims=True)
    left, size, right = np.linalg.svd(np.vstack([matrix.real, matrix.imag]), full_matrices=False)
    kept = size > 5e-5 * size[0]
    return right[kept].T.copy(), np.ascontiguousarray((left * size)[:, kept].T, np.float32)
