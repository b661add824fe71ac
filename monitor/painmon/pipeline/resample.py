"""Light at any rate to optical density on a fixed grid, a whole second at a time.

    density = -ln(intensity)

Each output is the mean, over its tenth of a second, of the straight lines between samples. That
puts a null on every frequency that would alias to zero, and needs no rate: only the samples' times.
An invalid sample is replaced by the last valid one. Delay: 0.05 s, and the wait for the sample
that closes the second.
"""

import math

import numpy as np
from numba import njit

from painmon.pipeline.arrays import Codes, Floats, Integers
from painmon.pipeline.fault import Fault
from painmon_devices.recording import GAP_S

GRID_HZ = 10
BLOCK_S = 128
"""The most seconds one call returns, so that a long chunk or gap takes no more memory."""

_EARLY_S = 1e-6  # a sample this early still closes a bin, so rounding cannot delay a reading
_BRIGHTEST = 1e30
_DENSEST = 1e4
_BAD_SHARE = 0.25  # of a second's samples, invalid or clipped, that spoil it

# Rows of the state, which has a column per pair and colour.
_LAST, _NEXT, _AREA, _LEAST, _INVALID, _REPEATED, _CLIPPED = range(7)
# Entries of the clock.
_LAST_S, _NEXT_S, _REACHED_S, _BIN, _SAMPLES, _GAP, _PENDING = range(7)


class Resampler:
    """Turns samples of the pairs `used` into seconds of density, and finds their plain faults."""

    def __init__(self, used: tuple[int, ...], is_intensity: bool) -> None:
        self._used = np.array(used, np.int64)
        self._is_intensity = is_intensity
        self._state = np.zeros((7, 2 * len(used)))
        self._state[[_LAST, _NEXT]] = np.nan
        self._state[_LEAST] = np.inf
        self._clock = np.zeros(7)
        self._second = np.zeros((GRID_HZ, 2 * len(used)))
        self._density = np.empty((BLOCK_S, GRID_HZ, 2 * len(used)))
        self._fault: Codes = np.empty((BLOCK_S, len(used)), np.int8)
        self._samples = np.empty(BLOCK_S, np.int64)

    def step(
        self, time_s: Floats, values: Floats, start: int
    ) -> tuple[int, Floats, Codes, Integers]:
        """Take samples from `start` on, until they run out or a block of seconds is full.

        Returns the next sample to take and, for the seconds completed, their density
        (second, tenth, 2 * pair + colour), faults (second, pair) and numbers of samples.
        The arrays are overwritten by the next call.
        """
        stop, seconds = _resample(
            time_s,
            values,
            start,
            self._used,
            self._is_intensity,
            self._state,
            self._clock,
            self._second,
            self._density,
            self._fault,
            self._samples,
        )
        return stop, self._density[:seconds], self._fault[:seconds], self._samples[:seconds]


@njit(cache=True, nogil=True, error_model="numpy")
def _resample(
    time_s: Floats,
    values: Floats,
    start: int,
    used: Integers,
    is_intensity: bool,
    state: Floats,
    clock: Floats,
    second: Floats,
    density: Floats,
    fault: Codes,
    samples: Integers,
) -> tuple[int, int]:
    last, following, area = state[_LAST], state[_NEXT], state[_AREA]
    columns, done = len(last), 0
    for sample in range(start, len(time_s)):
        if not clock[_PENDING]:
            _take(values[sample], used, is_intensity, state)
            clock[_SAMPLES] += 1
            clock[_NEXT_S], clock[_PENDING] = time_s[sample], 1
        span_s = clock[_NEXT_S] - clock[_LAST_S]
        while clock[_REACHED_S] < clock[_NEXT_S]:
            edge_s = (clock[_BIN] + 1) / GRID_HZ
            closes = edge_s <= clock[_NEXT_S] + _EARLY_S
            until_s = edge_s if closes else clock[_NEXT_S]
            width = (until_s - clock[_REACHED_S]) * GRID_HZ
            along = ((until_s + clock[_REACHED_S]) / 2 - clock[_LAST_S]) / span_s
            for column in range(columns):
                area[column] += width * (last[column] + along * (following[column] - last[column]))
            clock[_REACHED_S] = until_s
            if span_s > GAP_S + _EARLY_S:
                clock[_GAP] = 1
            if not closes:
                break
            tenth = int(clock[_BIN]) % GRID_HZ
            for column in range(columns):
                second[tenth, column], area[column] = area[column], 0.0
            clock[_BIN] += 1
            if tenth == GRID_HZ - 1:
                samples[done] = int(clock[_SAMPLES])
                _close_second(state, clock, second, density[done], fault[done])
                done += 1
                if done == len(samples):
                    return sample, done
        for column in range(columns):
            last[column] = following[column]
        clock[_LAST_S], clock[_PENDING] = clock[_NEXT_S], 0
    return len(time_s), done


@njit(cache=True, inline="always")
def _take(sample: Floats, used: Integers, is_intensity: bool, state: Floats) -> None:
    for column in range(state.shape[1]):
        value = sample[used[column // 2], column % 2]
        if not (0 < value < _BRIGHTEST if is_intensity else abs(value) < _DENSEST):
            state[_INVALID, column] += 1
            continue
        density = -math.log(value) if is_intensity else value
        if density == state[_LAST, column]:
            state[_REPEATED, column] += 1
            # Light that repeats at the brightest it has been is at the detector's ceiling.
            state[_CLIPPED, column] += density == state[_LEAST, column]
        elif math.isfinite(state[_LAST, column]):
            state[_LEAST, column] = min(state[_LEAST, column], density)
        state[_NEXT, column] = density


@njit(cache=True, inline="always")
def _close_second(
    state: Floats, clock: Floats, second: Floats, density: Floats, fault: Codes
) -> None:
    count = clock[_SAMPLES]
    for column in range(state.shape[1]):
        found = Fault.NONE
        if clock[_GAP]:
            found = Fault.NO_DATA
        elif state[_INVALID, column] > _BAD_SHARE * count or math.isnan(second[0, column]):
            found = Fault.INVALID
        elif state[_CLIPPED, column] > _BAD_SHARE * count:
            found = Fault.SATURATED
        elif count and state[_REPEATED, column] + state[_INVALID, column] >= count:
            found = Fault.FLAT
        pair = column // 2
        fault[pair] = max(found.value, fault[pair]) if column % 2 else found.value
        state[_INVALID, column] = state[_REPEATED, column] = state[_CLIPPED, column] = 0
        for tenth in range(GRID_HZ):
            density[tenth, column] = second[tenth, column]
    clock[_SAMPLES] = clock[_GAP] = 0
