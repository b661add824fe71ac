"""Motion correction: a causal counterpart of the spline method (Scholkmann 2010).

A second is motion if its steepest step is several times the pair's usual one, or if its mean has
jumped far further than it usually does. Through motion and every other fault the output holds its
last level; the first clean second is then shifted to carry on from that level, which removes
baseline shifts and gain steps. No delay.
"""

import math

import numpy as np
from numba import njit

from painmon.pipeline.arrays import Codes, Floats
from painmon.pipeline.fault import Fault
from painmon.pipeline.resample import GRID_HZ

_BEGINS, _CONTINUES = math.log(3.0), math.log(2.0)  # times the usual steepest step
# From one second's mean to the next: in optical density (1 uM in a long pair), and times the usual.
_LEAST_JUMP, _TIMES_USUAL_JUMP = 0.04, 8.0
_MEMORY_S = 15
_LEARNING_S = 3

# Rows of the state, which has a column per pair and colour.
_LAST, _MEAN, _OFFSET, _LEVEL, _LOG_STEP, _JUMP, _SEEN_S, _PREVIOUS_FAULT = range(8)


class MotionCorrector:
    def __init__(self, pairs: int) -> None:
        self._state = np.zeros((8, 2 * pairs))
        self._state[_PREVIOUS_FAULT] = Fault.NO_DATA

    def step(self, density: Floats, fault: Codes) -> None:
        """Correct `density` (second, tenth, column) in place, and add `MOTION` to `fault`."""
        _correct(density, fault, self._state)


@njit(cache=True, nogil=True, error_model="numpy")
def _correct(density: Floats, fault: Codes, state: Floats) -> None:
    for second in range(len(fault)):
        for pair in range(fault.shape[1]):
            if not fault[second, pair] and (
                _moved(density[second], 2 * pair, state)
                | _moved(density[second], 2 * pair + 1, state)
            ):
                fault[second, pair] = Fault.MOTION.value
            for column in range(2 * pair, 2 * pair + 2):
                if fault[second, pair]:
                    for tenth in range(GRID_HZ):
                        density[second, tenth, column] = state[_LEVEL, column]
                else:
                    mean = state[_MEAN, column]  # of a whole second, so it has no pulse in it
                    if state[_PREVIOUS_FAULT, column]:
                        state[_OFFSET, column] = mean - state[_LEVEL, column]
                    state[_LEVEL, column] = mean - state[_OFFSET, column]
                    for tenth in range(GRID_HZ):
                        density[second, tenth, column] -= state[_OFFSET, column]
                state[_PREVIOUS_FAULT, column] = fault[second, pair]


@njit(cache=True, inline="always")
def _moved(density: Floats, column: int, state: Floats) -> bool:
    previous = state[_PREVIOUS_FAULT, column]
    last = density[0, column] if previous > Fault.MOTION.value else state[_LAST, column]
    steepest, mean = 1e-12, 0.0
    for tenth in range(GRID_HZ):
        steepest = max(steepest, abs(density[tenth, column] - last))
        last = density[tenth, column]
        mean += last / GRID_HZ
    jump = 0.0 if previous > Fault.MOTION.value else abs(mean - state[_MEAN, column])
    state[_LAST, column], state[_MEAN, column] = last, mean
    state[_SEEN_S, column] += 1
    excess = math.log(steepest) - state[_LOG_STEP, column]
    jump_limit = max(_LEAST_JUMP, _TIMES_USUAL_JUMP * state[_JUMP, column])
    gain = 1 / min(state[_SEEN_S, column], _MEMORY_S)
    state[_JUMP, column] += gain * (min(jump, jump_limit) - state[_JUMP, column])
    if state[_SEEN_S, column] <= _LEARNING_S:
        state[_LOG_STEP, column] += gain * excess
        return False
    # Artefacts count too, up to a point, or a lasting rise in noise would be motion for ever.
    state[_LOG_STEP, column] += gain * min(excess, _BEGINS)
    step_limit = _CONTINUES if previous == Fault.MOTION.value else _BEGINS
    return bool(excess > step_limit or jump > jump_limit)
