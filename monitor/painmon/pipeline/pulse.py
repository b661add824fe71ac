"""The heartbeat in each pair's light: the evidence that its optodes touch living skin.

Each second is band-passed to 0.6-3 Hz, scaled to unit power so that no artefact rings on, and fed
to a bank of resonators, z <- decay exp(i w) z + sum_n x[n] exp(i w (1 - t[n])). From their power:

    rate      the frequency that is strongest over the whole probe
    pulse     the share of a pair's power near that frequency, at its better wavelength
    coupling  the correlation between its wavelengths (the scalp coupling index of Pollonini 2014)

A pair whose `pulse` is no more than noise would give is dead. That takes 6 to 15 s to show. An
irregular pulse has no one frequency, so a pair also lives if its wavelengths are coupled and their
steps are skewed, as a heartbeat's quick rise and slow fall make them.

A device under 4 Hz shows no pulse. There a pair lives if its wavelengths are coupled at all, or if
its level keeps its direction from second to second, which white noise does not.
"""

import math

import numpy as np
from numba import njit

from painmon.pipeline.arrays import Codes, Floats, Integers, Singles
from painmon.pipeline.butterworth import sections
from painmon.pipeline.fault import Fault
from painmon.pipeline.resample import GRID_HZ

_FREQUENCIES_HZ = 0.6 + 0.05 * np.arange(48)
_NEAR = 3  # resonators either side of the pulse that count as the pulse
_RING = math.exp(-1 / 3)  # per second
_MEMORY = math.exp(-1 / 5)
_VERDICT_S = 6  # of signal before a pair is called pulseless, and of pulse before it is back
_LOST_BELOW, _FOUND_ABOVE, _CLEAR_ABOVE = 0.27, 0.38, 0.45
_FAINTLY_COUPLED, _COUPLED, _SKEWED, _SLOW_S = 0.3, 0.7, 0.3, 12
_COLLAPSE = 0.1  # of the usual pulse-band power
_SLOWEST_HZ = 4  # a device slower than this cannot show a pulse
_FILTERED_BELOW = 0.05  # pulse-band power over slope power, in data that have been low-passed

# Rows of the per-pair state.
_SEEN_S, _LOST, _COUPLING, _BAND, _SLOPE, _SKEW, _MEAN, _CHANGE, _TREND = range(9)


class PulseMeter:
    """Grades each pair, and marks those with no pulse.

    `may_be_filtered` is for processed data, where a pulse that was filtered out is no fault.
    """

    def __init__(self, pairs: int, may_be_filtered: bool) -> None:
        self._may_be_filtered = may_be_filtered
        self._high_pass = sections(2, 0.6, GRID_HZ, high=True)[0]
        phase = 2 * np.pi * np.outer(np.arange(GRID_HZ, -1, -1) / GRID_HZ, _FREQUENCIES_HZ)
        self._turns = np.ascontiguousarray([np.cos(phase), np.sin(phase)], np.float32)
        self._filter = np.full((3, 2 * pairs), np.nan)
        self._bank = np.zeros((3, 2 * pairs, len(_FREQUENCIES_HZ)), np.float32)
        self._pairs = np.zeros((9, pairs))

    def step(self, density: Floats, fault: Codes, samples: Integers) -> tuple[Floats, Floats]:
        """Add `NO_PULSE` to `fault`. Return (second, pulse or coupling, pair) and beats a minute.

        All three are NaN where the signal cannot show them.
        """
        measures, rate_bpm = np.empty((len(fault), 2, fault.shape[1])), np.empty(len(fault))
        _measure(
            *(density, fault, samples, self._may_be_filtered, self._high_pass, self._turns),
            *(self._filter, self._bank, self._pairs, measures, rate_bpm),
        )
        return measures, rate_bpm


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _measure(
    density: Floats,
    fault: Codes,
    samples: Integers,
    may_be_filtered: bool,
    high_pass: Floats,
    turns: Singles,
    filters: Floats,
    bank: Singles,
    pairs: Floats,
    measures: Floats,
    rate_bpm: Floats,
) -> None:
    count, bins = fault.shape[1], bank.shape[2]
    band = np.empty((2, GRID_HZ), np.float32)
    votes = np.empty(bins, np.float32)
    totals = np.empty(2 * count, np.float32)
    for second in range(len(fault)):
        votes.fill(0)
        for pair in range(count):
            if fault[second, pair]:
                filters[0, 2 * pair] = filters[0, 2 * pair + 1] = np.nan
                continue
            _band_pass(density[second], pair, high_pass, filters, pairs, band)
            for column in range(2 * pair, 2 * pair + 2):
                if pairs[_SEEN_S, pair] == 1:
                    bank[:, column] = 0
                totals[column] = _resonate(band[column % 2], turns, bank, column)
                scale = np.float32(1) / (totals[column] * totals[column])
                for k in range(bins):  # squared, so that pairs with a sharp peak decide
                    votes[k] += bank[2, column, k] * bank[2, column, k] * scale
        peak = votes.argmax()
        near = slice(max(peak - _NEAR, 0), peak + _NEAR + 1)
        beating = 0
        for pair in range(count):
            # Power that only slopes down into the band has leaked in from slower waves.
            filtered = int(peak) < 2 or pairs[_BAND, pair] < _FILTERED_BELOW * pairs[_SLOPE, pair]
            share = coupling = np.nan
            if fault[second, pair]:
                share = coupling = 0.0
            elif may_be_filtered and filtered and samples[second] >= _SLOWEST_HZ:
                pairs[_LOST, pair] = 0
            elif samples[second] < _SLOWEST_HZ:
                alive = pairs[_TREND, pair] > 0 or pairs[_COUPLING, pair] > _FAINTLY_COUPLED
                if _is_lost(1.0 * alive, True, pairs[:, pair]):
                    fault[second, pair] = Fault.NO_PULSE.value
            else:
                share, coupling = 0.0, pairs[_COUPLING, pair]
                for column in range(2 * pair, 2 * pair + 2):
                    at_pulse = bank[2, column, near].sum() / totals[column]
                    share = 0.0 if filtered else max(share, at_pulse)
                if _is_lost(share, filtered, pairs[:, pair]):
                    fault[second, pair] = Fault.NO_PULSE.value
                beating += pairs[_SEEN_S, pair] >= _VERDICT_S and share > _CLEAR_ABOVE
            measures[second, 0, pair], measures[second, 1, pair] = share, coupling
        rate_bpm[second] = np.nan
        if 4 * beating > count:
            rate_bpm[second] = 60 * (votes[near] * _FREQUENCIES_HZ[near]).sum() / votes[near].sum()


@njit(cache=True, inline="always")
def _is_lost(share: float, filtered: bool, state: Floats) -> bool:
    """A pulse is lost at once, and found again only after several clear seconds in a row."""
    if state[_SEEN_S] >= _VERDICT_S:
        irregular = state[_COUPLING] > _COUPLED and state[_SKEW] > _SKEWED and not filtered
        if share < (_FOUND_ABOVE if state[_LOST] else _LOST_BELOW) and not irregular:
            state[_LOST] = _VERDICT_S
        elif state[_LOST]:
            state[_LOST] -= 1
    return bool(state[_LOST])


@njit(cache=True, inline="always")
def _band_pass(
    density: Floats, pair: int, high_pass: Floats, filters: Floats, pairs: Floats, band: Singles
) -> None:
    """Fill `band` with one pair's second, differenced, high-passed and scaled to unit power."""
    b0, b1, b2, a1, a2 = high_pass[0], high_pass[1], high_pass[2], high_pass[3], high_pass[4]
    power = slope = cubes = 0.0
    for colour in range(2):
        column = 2 * pair + colour
        last, s1, s2 = filters[0, column], filters[1, column], filters[2, column]
        if math.isnan(last):
            last, s1, s2 = density[0, column], 0.0, 0.0
        power, slope, cubes = 1e-30, 1e-30, 0.0
        for tenth in range(GRID_HZ):
            step, last = density[tenth, column] - last, density[tenth, column]
            out = b0 * step + s1
            s1, s2 = b1 * step - a1 * out + s2, b2 * step - a2 * out
            band[colour, tenth] = out
            power += out * out
            slope += step * step
            cubes += step * step * step
        filters[0, column], filters[1, column], filters[2, column] = last, s1, s2
        for tenth in range(GRID_HZ):
            band[colour, tenth] /= math.sqrt(power)
    correlation = 0.0
    for tenth in range(GRID_HZ):
        correlation += band[0, tenth] * band[1, tenth]
    if pairs[_SEEN_S, pair] > _VERDICT_S and power < _COLLAPSE * pairs[_BAND, pair]:
        pairs[_SEEN_S, pair] = 0  # judge it afresh, without waiting for the old pulse to ring down
    pairs[_SEEN_S, pair] += 1
    gain = max(1 - _MEMORY, 1 / pairs[_SEEN_S, pair])
    pairs[_COUPLING, pair] += gain * (correlation - pairs[_COUPLING, pair])
    skew = cubes / slope * math.sqrt(GRID_HZ / slope)
    slow_gain = max(1 / _SLOW_S, 1 / pairs[_SEEN_S, pair])
    pairs[_SKEW, pair] += slow_gain * (skew - pairs[_SKEW, pair])
    mean = density[:, 2 * pair + 1].mean()
    change = np.sign(mean - pairs[_MEAN, pair])
    pairs[_TREND, pair] += slow_gain * (change * pairs[_CHANGE, pair] - pairs[_TREND, pair])
    pairs[_MEAN, pair], pairs[_CHANGE, pair] = mean, change
    pairs[_BAND, pair] += gain * (power - pairs[_BAND, pair])
    pairs[_SLOPE, pair] += gain * (slope - pairs[_SLOPE, pair])


@njit(cache=True, inline="always")
def _resonate(band: Singles, turns: Singles, bank: Singles, column: int) -> float:
    """Advance one column's resonators by a second, and return their total power."""
    real, imaginary, power = bank[0, column], bank[1, column], bank[2, column]
    ring, memory, total = np.float32(_RING), np.float32(_MEMORY), np.float32(1e-9)
    for k in range(len(real)):
        x = ring * (real[k] * turns[0, 0, k] - imaginary[k] * turns[1, 0, k])
        y = ring * (real[k] * turns[1, 0, k] + imaginary[k] * turns[0, 0, k])
        for tenth in range(GRID_HZ):
            x += band[tenth] * turns[0, tenth + 1, k]
            y += band[tenth] * turns[1, tenth + 1, k]
        real[k], imaginary[k] = x, y
        power[k] = memory * power[k] + x * x + y * y
        total += power[k]
    return float(total)
