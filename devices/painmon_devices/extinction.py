"""How much light haemoglobin absorbs: the modified Beer-Lambert law, forwards."""

import math
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from painmon_devices.errors import InputError
from painmon_devices.limits import MIN_WAVELENGTH_NM

PATHLENGTH_FACTOR = 6.0
SHORTEST_MM = 5.0
"""The least distance to use: some files put a short detector on top of its source."""


@cache
def _table() -> NDArray[np.float64]:
    """Wavelength in nm, then HbO's and HbR's extinction in 1/(cm M): Prahl's table, from MNE."""
    from scipy.io import loadmat

    mne = find_spec("mne")  # which finds it without the wait of importing it
    assert mne
    assert mne.origin
    table = loadmat(Path(mne.origin).with_name("data") / "extinction_coef.mat")["extinct_coef"]
    return np.array(table[table[:, 0] >= MIN_WAVELENGTH_NM].T, np.float64)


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
