"""How much light haemoglobin absorbs: the modified Beer-Lambert law, forwards."""

import math
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from painmon_devices.errors import InputError

PATHLENGTH_FACTOR = 6.0
SHORTEST_MM = 5.0
"""The least distance to use: some files put a short detector on top of its source."""


@cache
def _table() -> NDArray[np.float64]:
    return np.loadtxt(Path(__file__).with_suffix(".csv"), delimiter=",", unpack=True)


def absorbance_matrix(
    wavelengths_nm: tuple[float, float], distance_mm: float
) -> NDArray[np.float64]:
    """Natural-log optical density per uM, as (wavelength, HbO then HbR)."""
    known_nm, *chromophores = _table()
    if not all(known_nm[0] <= wavelength <= known_nm[-1] for wavelength in wavelengths_nm):
        raise InputError(
            f"Light at {wavelengths_nm[0]:g} and {wavelengths_nm[1]:g} nm is outside "
            f"{known_nm[0]:g}-{known_nm[-1]:g} nm. Check the probe's wavelengths."
        )
    per_cm_molar = np.column_stack([np.interp(wavelengths_nm, known_nm, c) for c in chromophores])
    return np.asarray(per_cm_molar * math.log(10) * 1e-6 * (distance_mm / 10) * PATHLENGTH_FACTOR)
