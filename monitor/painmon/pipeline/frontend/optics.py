"""The modified Beer-Lambert law, from optical density to haemoglobin."""

import numpy as np

from painmon_devices.extinction import SHORTEST_MM, absorbance_matrix
from painmon_models.arrays import Floats


def haemoglobin_matrix(wavelengths_nm: tuple[float, float], distance_mm: float) -> Floats:
    """The (HbO or HbR, wavelength) matrix that takes natural-log optical density to uM."""
    absorbance = absorbance_matrix(wavelengths_nm, max(distance_mm, SHORTEST_MM))
    return np.linalg.inv(absorbance).astype(np.float64)
