import mne
import numpy as np
import pytest
from mne.preprocessing.nirs import beer_lambert_law

from painmon_devices.errors import InputError
from painmon_devices.extinction import absorbance_matrix


@pytest.mark.parametrize("wavelengths_nm", [(690, 830), (761, 847)])
def test_mne_gives_back_the_haemoglobin(wavelengths_nm):
    haemoglobin_um = np.array([[1.0, -2.0], [0.5, 0.3]])
    info = mne.create_info([f"S1_D1 {nm}" for nm in wavelengths_nm], 10, "fnirs_od")
    for channel, nm in zip(info["chs"], wavelengths_nm, strict=True):
        channel["loc"][:10] = [0.015, 0, 0, 0, 0, 0, 0.03, 0, 0, nm]
    density = absorbance_matrix(wavelengths_nm, 30) @ haemoglobin_um
    found = beer_lambert_law(mne.io.RawArray(density, info, verbose=False), ppf=6)
    np.testing.assert_allclose(found.get_data() * 1e6, haemoglobin_um, rtol=1e-3)


def test_a_wavelength_outside_the_table_is_refused():
    with pytest.raises(InputError, match="600-1000 nm"):
        absorbance_matrix((69, 83), 30)
