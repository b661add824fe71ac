"""Changes in the whole forehead that are too large to be the cortex's: a drug, a dye, a tilt.

The long pairs' mean HbO or HbR has to move, within 30 s, by over 3 uM and by several times what
is usual for this patient. A response to pain is tens of times smaller.
"""

import numpy as np
from numba import njit

from painmon.pipeline.frontend.quality import Condition
from painmon_models.arrays import Codes, Flags, Floats

_SPAN_S, _HOLD_S, _MEMORY_S = 30, 30, 600
_LEAST_UM, _TIMES_USUAL = 3.0, 4.0

# Rows of the state, which has a column each for HbO and HbR.
_LEVEL, _POWER, _SEEN_S, _LEFT_S = range(4)


class SystemicGuard:
    def __init__(self, is_long: Flags) -> None:
        self._is_long = is_long
        self._last = np.zeros((len(is_long), 2))
        self._levels = np.zeros((_SPAN_S, 2))
        self._state = np.zeros((4, 2))

    def step(self, haemoglobin_um: Floats, trusted: Flags, condition: Codes) -> None:
        """Mark such seconds, and the half minute after them, as `UNSTABLE` in `condition`."""
        _guard(
            haemoglobin_um, trusted, self._is_long, self._last, self._levels, self._state, condition
        )


@njit(cache=True, nogil=True, error_model="numpy")
def _guard(
    haemoglobin_um: Floats,
    trusted: Flags,
    is_long: Flags,
    last: Floats,
    levels: Floats,
    state: Floats,
    condition: Codes,
) -> None:
    for second in range(len(condition)):
        for kind in range(2):
            total, count = 0.0, 0
            for pair in range(len(is_long)):
                now = haemoglobin_um[second, -1, pair, kind]
                if is_long[pair] and trusted[second, pair]:
                    total += now - last[pair, kind]
                    count += 1
                last[pair, kind] = now
            state[_LEFT_S, kind] -= 1
            if not count:
                continue
            state[_LEVEL, kind] += total / count
            slot = int(state[_SEEN_S, kind]) % _SPAN_S
            power = (state[_LEVEL, kind] - levels[slot, kind]) ** 2
            levels[slot, kind] = state[_LEVEL, kind]
            state[_SEEN_S, kind] += 1
            limit = max(_LEAST_UM**2, _TIMES_USUAL**2 * state[_POWER, kind])
            if state[_SEEN_S, kind] > _SPAN_S and power > limit:
                state[_LEFT_S, kind], power = _HOLD_S, limit / 4
            state[_POWER, kind] += (power - state[_POWER, kind]) / min(
                state[_SEEN_S, kind], _MEMORY_S
            )
        if max(state[_LEFT_S, 0], state[_LEFT_S, 1]) > 0:
            condition[second] = max(condition[second], Condition.UNSTABLE.value)
