from dataclasses import replace

import numpy as np
import pytest

from painmon_devices.errors import InputError
from painmon_devices.recording import Quantity
from painmon_devices.simulator import faults, make_patient, simulate
from painmon_devices.simulator.faults import Injector, with_faults
from painmon_devices.simulator.head import Head
from tests.devices.simulator.noise_figures import RATE_HZ, band, correlations

CLEAN = simulate(make_patient("demo"), 2400, rate_hz=RATE_HZ)
HEAD = Head(CLEAN.info.probe)
DURING = (CLEAN.time_s >= 10) & (CLEAN.time_s < 110)
KINDS = [
    *(faults.Dead, faults.Flat, faults.Saturated, faults.Invalid, faults.Pulseless, faults.Lifted),
    *(faults.GainStep, faults.Spike, faults.Shift, faults.Vasopressor, faults.Dye, faults.Tilt),
    *(faults.Infusion, faults.HeadDip, faults.Lamp, faults.Shadow, faults.Flicker),
]


def light(fault):
    return with_faults(CLEAN, [fault]).values


def added_density(fault):
    return -np.log(light(fault) / CLEAN.values)


def changed_pairs(values):
    changed = (values != CLEAN.values).any(axis=(0, 2))
    return [pair.name for pair, hit in zip(HEAD.probe.pairs, changed, strict=True) if hit]


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_keeps_to_its_time_and_place_in_chunks_of_any_size(kind):
    fault = kind(10, 100, "S1_D1")
    whole = light(fault)
    assert changed_pairs(whole) == ["S1_D1"]
    np.testing.assert_array_equal(whole[~DURING], CLEAN.values[~DURING])
    injector = Injector(CLEAN.info, [fault])
    parts = [injector.apply(chunk).values for chunk in CLEAN.chunks(7, stop=700)]
    np.testing.assert_allclose(np.concatenate(parts), whole[:700], rtol=1e-6)


@pytest.mark.parametrize(
    ("where", "pairs"),
    [
        ("short", "S1_D5 S2_D6 S3_D7"),
        ("S3", "S3_D3 S3_D4 S3_D7"),
        ("d1, S3_D7", "S1_D1 S2_D1 S3_D7"),
    ],
)
def test_where_names_pairs_and_optodes(where, pairs):
    assert changed_pairs(light(faults.Flat(0, where=where))) == pairs.split()


def test_an_unknown_place_is_refused():
    with pytest.raises(InputError, match=r"no S9.*S1_D1"):
        light(faults.Dead(0, where="S9"))


@pytest.mark.parametrize(
    ("kind", "share"), [(faults.Dead, 0.001), (faults.Lifted, 0.03), (faults.Pulseless, 1)]
)
def test_light_without_a_pulse(kind, share):
    values = light(kind(10, 100))[DURING][10:]
    np.testing.assert_allclose(values.mean(axis=0) / CLEAN.values[50], share, rtol=0.2)
    pulse = band(values, 0.5, 2.4)
    assert np.abs(correlations(pulse[..., 0], pulse[..., 1])).max() < 0.25


def test_flat_saturated_invalid_and_gain():
    assert (light(faults.Flat(10, 100))[DURING] == CLEAN.values[50]).all()
    assert np.unique(light(faults.Saturated(10, 100))[DURING]) > CLEAN.values.max()
    assert np.isnan(light(faults.Invalid(10, 100))[DURING]).all()
    np.testing.assert_allclose(light(faults.GainStep(10, factor=3))[50:], 3 * CLEAN.values[50:])


def test_a_gap_drops_samples_and_keeps_the_times_of_the_rest():
    recording = with_faults(CLEAN, [faults.Gap(10, 100)])
    np.testing.assert_array_equal(recording.time_s, CLEAN.time_s[~DURING])
    np.testing.assert_array_equal(recording.values, CLEAN.values[~DURING])


def test_a_spike_returns_and_a_shift_stays():
    spike, shift = (np.abs(added_density(kind(10))) for kind in (faults.Spike, faults.Shift))
    assert spike.max() > 0.03
    assert not spike[60:].any()
    assert shift[-1].max() > 0.03
    np.testing.assert_allclose(shift[60], shift[-1], atol=1e-5)


def test_a_vasopressor_looks_like_pain_but_is_tens_of_times_larger_and_lasts_minutes():
    falls_um = []
    for seed in range(10):
        added_um = HEAD.haemoglobin_um(added_density(faults.Vasopressor(0, seed=seed)))
        hbo_um, hbr_um = added_um.mean(axis=1).T
        falls_um.append(-hbo_um.min())
        assert hbr_um.max() > 0.3
        assert 60 < np.sum(hbo_um < hbo_um.min() / 2) / RATE_HZ < 400
    assert 1.5 < min(falls_um) < 0.7 * max(falls_um) < 6


@pytest.mark.parametrize("seed", range(5))
def test_dye_dims_the_longer_wavelength_most_and_clears_within_half_an_hour(seed):
    red, infrared = added_density(faults.Dye(0, seed=seed)).mean(axis=1).T
    assert infrared.max() > 3 * red.max() > 0
    assert 10 < np.sum(infrared > 0.02 * infrared.max()) / RATE_HZ / 60 < 30


def test_a_whole_head_dip_is_as_deep_in_short_pairs_as_in_long_ones():
    dips = [HEAD.haemoglobin_um(added_density(faults.HeadDip(0, seed=n))) for n in range(10)]
    np.testing.assert_allclose(np.mean(dips, axis=0)[..., 0].min(axis=0), -1, atol=0.2)


def test_an_infusion_holds_its_effect_until_its_rate_falls():
    changes = [faults.Infusion(0), faults.Infusion(1200, change=-1)]
    density = -np.log(with_faults(CLEAN, changes).values / CLEAN.values)
    hbo_um = HEAD.haemoglobin_um(density)[..., 0].mean(axis=1)
    assert hbo_um[round(600 * RATE_HZ)] == pytest.approx(hbo_um.min(), rel=0.01)
    assert hbo_um.min() < -0.8
    assert abs(hbo_um[-1]) < 0.01


@pytest.mark.parametrize(("kind", "sign"), [(faults.Lamp, 1), (faults.Shadow, -1)])
def test_stray_light_moves_both_wavelengths_the_same_way(kind, sign):
    change = -sign * added_density(kind(0))[round(7 * RATE_HZ)]
    assert 0.002 < change.min() < change.max() < 0.2


def test_a_tilt_goes_either_way_and_stays():
    tilts = (faults.Tilt(0, seed=seed) for seed in range(10))
    hbo_um = np.array([HEAD.haemoglobin_um(added_density(tilt)[-1])[:, 0].mean() for tilt in tilts])
    assert hbo_um.min() < -1
    assert hbo_um.max() > 1


@pytest.mark.parametrize("quantity", [Quantity.OPTICAL_DENSITY, Quantity.HAEMOGLOBIN])
def test_faults_apply_to_converted_recordings_and_mark_them_simulated(quantity):
    def convert(values):
        density = -np.log(values / CLEAN.values[0]).astype(float)
        return HEAD.haemoglobin_um(density) if quantity is Quantity.HAEMOGLOBIN else density

    info = replace(CLEAN.info, quantity=quantity, simulated=False)
    faulty = with_faults(replace(CLEAN, info=info, values=convert(CLEAN.values)), [faults.Dye(5)])
    np.testing.assert_allclose(faulty.values, convert(light(faults.Dye(5))), atol=1e-4)
    assert faulty.info.simulated
