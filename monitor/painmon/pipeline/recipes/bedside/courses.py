"""The time courses that a response can take, all built from the response to a 5 s stimulus.

A longer stimulus is a series of brief ones whose responses add, as in the linear haemodynamic
model, scaled to peak no higher. One of any length is a rise, a plateau and, later, a fall.

A slot is one course at one age. A course's slots lie oldest first, so that time moves each slot's
contents one place towards the front.
"""

import math

import numpy as np

from painmon_models.arrays import Floats
from painmon_models.response import RESPONSE_SHAPE

WINDOW_S = RESPONSE_SHAPE[0]
AGES = 30
"""For this long a brief response shows in the whitened signal."""
BRIEF, RISE, FALL = 0, 3, 4
ONSETS = RISE + 1
"""The courses that begin at a stimulus's onset come first."""
DURATIONS_S = np.array([5, 9, 15, 26])
"""The last stands for every longer stimulus too, since they look alike within one window."""
ONSET_SHARES = np.array([0.35, 0.1, 0.1, 0.45])
"""An assumption: about half of an operation's stimuli are brief, and half go on."""
# A course lasts until 20 s after its stimulus ends. A fall begins 4 s before that end.
LENGTHS_S = np.array([*(DURATIONS_S[:RISE] + WINDOW_S), WINDOW_S, WINDOW_S + 4])
YOUNGEST = LENGTHS_S.cumsum() - 1
OLDEST = YOUNGEST + 1 - LENGTHS_S
FULL_WINDOW = YOUNGEST + 1 - WINDOW_S
"""Each course's slot whose window has just filled."""
SLOTS = int(LENGTHS_S.sum())
COURSE_OF = np.arange(len(LENGTHS_S)).repeat(LENGTHS_S)
_DELAY_S, _RETURN_S = 3, 7


def course_for(duration_s: float) -> int:
    """The course nearest to that of a stimulus of this length."""
    return int(np.searchsorted(np.sqrt(DURATIONS_S[:-1] * DURATIONS_S[1:]), duration_s))


def changes(levels_um: Floats) -> Floats:
    """(age, ...): each second's change in a (second, ...) response that starts and ends at rest.

    Blood takes `_DELAY_S` to respond, and an end that is not at rest would add up to a ramp.
    """
    seconds = np.arange(WINDOW_S).reshape(-1, *[1] * (levels_um.ndim - 1))
    returning = np.clip((seconds + 1 + _RETURN_S - WINDOW_S) / _RETURN_S, 0, 1)
    levels_um = np.minimum(seconds / _DELAY_S, 1) * (levels_um - returning * levels_um[-1])
    after = np.zeros((AGES - WINDOW_S, *levels_um.shape[1:]))
    return np.diff(np.concatenate([levels_um, after]), axis=0, prepend=0)


def lengthening(brief_um: Floats) -> Floats:
    """(slot, age): each slot as a sum over the ages of the brief response, whose HbO is given."""
    brief_um = changes(brief_um).cumsum()
    matrix = np.zeros((SLOTS, AGES))
    for course, length_s in enumerate(LENGTHS_S):
        copies = DURATIONS_S[course] - DURATIONS_S[BRIEF] + 1 if course < RISE else AGES
        gain = np.abs(brief_um).max() / np.abs(np.convolve(brief_um, np.ones(copies))).max()
        for age in range(length_s):
            summed = slice(max(age - copies + 1, 0), age + 1)
            matrix[YOUNGEST[course] - age, summed] = math.copysign(gain, RISE - course)
    return matrix
