"""The odds that a stimulus acted in the last 20 s, summed over every onset, length and size.

This is the forward recursion of a hidden semi-Markov model. From rest a response takes one of the
courses; a rise leads to a plateau, which ends in a fall or fades. Each slot carries the score f
and information F of the response's components over the part of its window that has passed. With
L L' = F, the features g = inv(L) f are standard normal at rest, and a response of size `a` gives

    g[0] ~ N(a L[0, 0], 1 + a^2 v[0]),    g[k] ~ N(0, 1 + a^2 v[k]),    v[k] = sum_j (s_j L[j, k])^2

where s_j is component j's SD. That yields the slot's Bayes factor B. The rival causes yield B_r in
the same way, and the slot's likelihood ratio is (B + o B_r) / (1 + o B_r) for prior odds o. So
where a rival explains the window, or the window holds no signal, the odds tend to their prior.
"""

import math

import numpy as np

from painmon.pipeline.compiling import inlined, kernel
from painmon.pipeline.frontend.state import Records
from painmon.pipeline.recipes.bedside.courses import (
    BRIEF,
    COURSE_OF,
    FALL,
    FULL_WINDOW,
    LENGTHS_S,
    OLDEST,
    ONSET_SHARES,
    ONSETS,
    RISE,
    SLOTS,
    WINDOW_S,
    YOUNGEST,
)
from painmon.pipeline.recipes.bedside.settings import Settings
from painmon_models.arrays import Floats, Singles
from painmon_models.personal import SIZES, TRIAL_SPREAD
from painmon_models.response import COMPONENTS

RIVALS = 4
HISTORY_S = 7200
"""An event that is marked, or moved, longer ago than this cannot be measured."""
TAIL_Z, TAIL_SHARE = 2.5, 0.0015
"""A model's own limit suits a patient whose match lies this far below zero for this share of the
time. No response does that. Gaussian noise gives 0.0062, and signal that is often in doubt less."""
_SIZE_COUNT, _COURSES = len(SIZES), len(LENGTHS_S)
_SMALLER_FALL = 0.4  # the chance that a response has faded to the next size by its end
# The features' running variance: its memory and prior, and the cap on each square, which keeps
# responses from counting as noise. A capped standard normal square has a mean of 0.92.
_VARIANCE_S, _VARIANCE_PRIOR_S, _VARIANCE_CAP, _LEAST_VARIANCE = 500.0, 40.0, 4.0, 0.25
_RESPONDING_WEIGHT = 0.5  # above 0, or a rise in noise would pass for a response for ever
_AFTERMATH_S = 40  # for which a response's own side lobes fall in the lower tail
_INFORMATION_S = 120  # the memory of the information that `visible_um` rests on
_LARGEST_LOG = 200.0
_VISIBLE_UM = (0.01, 20.0)
# Measured on simulated patients: how many onsets fit a response about as well as its own, and the
# median square of a departure from the expected shape that counts, as a share of its variance.
_FITTING_ONSETS, _DEPARTING = 1.4, 0.4

STATE = np.dtype(
    [
        ("second", "i8"),
        # Of the response's components and then the rivals, for each slot.
        ("score", "f8", (COMPONENTS + RIVALS, SLOTS)),
        ("information", "f8", (COMPONENTS, COMPONENTS, SLOTS)),
        ("rival_information", "f8", (RIVALS, RIVALS, SLOTS)),
        # What one second of full weight adds to those two.
        ("gain", "f8", (COMPONENTS, COMPONENTS, SLOTS)),
        ("rival_gain", "f8", (RIVALS, RIVALS, SLOTS)),
        ("stray", "f8", (SLOTS,)),
        # The forward probabilities. A slot's is the one at its onset, without its own evidence.
        ("rest", "f8"),
        ("plateau", "f8", (_SIZE_COUNT,)),
        ("entered", "f8", (_SIZE_COUNT, SLOTS)),
        ("size_um", "f8", (_SIZE_COUNT,)),
        ("size_share", "f8", (_SIZE_COUNT,)),
        # Takes the components as they are mixed for this patient back to the recipe's own.
        ("unmix", "f8", (COMPONENTS, COMPONENTS)),
        # What the noise model misses shows as the features' variance, in brief and in long courses.
        ("variance", "f8", (2,)),
        ("variance_s", "f8"),
        # The evidence of finished windows, each weighed by its chance of holding a response.
        ("found_score", "f8", (COMPONENTS,)),
        ("found_information", "f8", (COMPONENTS, COMPONENTS)),
        # Seconds since the last response, and those at rest with how many lay in the lower tail.
        ("calm_s", "f8"),
        ("null_s", "f8"),
        ("tail_s", "f8"),
        ("usual_information", "f8"),
    ],
    align=True,
)
WINDOW = np.dtype(
    [
        ("score", "f4", (ONSETS, COMPONENTS)),
        ("information", "f4", (ONSETS, COMPONENTS, COMPONENTS)),
        ("rival_score", "f4", (ONSETS, RIVALS)),
        ("rival_information", "f4", (ONSETS, RIVALS, RIVALS)),
        ("unmix", "f4", (COMPONENTS, COMPONENTS)),
        # The part of the variance, already in those, that is doubt and not measured noise.
        ("doubt", "f4"),
        ("features", "f4", (2,)),
        ("clean", "?"),
    ],
    align=True,
)
"""What is kept of the window that each second ends. `information` is lower triangular."""


def prior_log_odds(settings: Settings) -> float:
    """The log odds that the recursion tends to without signal."""
    plateau_s = 1 / (1 / settings.held_s + 1 / settings.fading_s)
    after_rise_s = plateau_s * (1 + LENGTHS_S[FALL] / settings.held_s)
    lasting_s = ONSET_SHARES @ LENGTHS_S[:ONSETS] + ONSET_SHARES[RISE] * after_rise_s
    return math.log(lasting_s / settings.stimulus_every_s)


def at_rest() -> Records:
    states = np.zeros(1, STATE)
    states["rest"] = states["variance"] = states["stray"] = 1
    states["variance_s"], states["unmix"] = _VARIANCE_PRIOR_S, np.eye(COMPONENTS)
    return states


@kernel
def advance(
    white: Floats,
    weight: float,
    stray: float,
    doubt: float,
    clean: bool,
    adapt: bool,
    filters: Singles,
    states: Records,
    settings: Records,
    history: Records,
) -> tuple[float, float, float]:
    """Take a second's innovation. Return the log odds and, for a brief response that began 20 s
    ago, the log Bayes factor that g[0] gives it, and g[0] as it would be without any doubt.

    `filters` is (input, component x slot): what each adds to the innovation. `doubt` multiplies
    every variance. With `adapt`, the second teaches the features' variance and tails.
    """
    state, setting = states[0], settings[0]
    _accumulate(white, weight, stray, filters, states)
    precision, variance = np.empty(SLOTS), state["variance"]
    for slot in range(SLOTS):
        blend = min(max(COURSE_OF[slot] - 1, 0), 2) / 2
        noise = (1 - blend) * variance[0] + blend * variance[1]
        precision[slot] = 1 / (noise * doubt * state["stray"][slot])
    root, g = _standardise(state["score"][:COMPONENTS], state["information"], precision, 1e-6)
    rival = _rival_odds(states, precision, setting["rival_odds"])
    _transit(states, settings)
    log_odds = _observe(root, g, rival, precision, adapt, states)

    whole = FULL_WINDOW[BRIEF]
    state["calm_s"] = state["calm_s"] + 1 if log_odds < 0 else 0.0
    if adapt:
        _adapt(g, doubt, states, setting["memory_s"])
    if clean:
        gain = 1 / _INFORMATION_S if state["usual_information"] and adapt else 1.0
        state["usual_information"] += gain * (root[0, 0, whole] ** 2 - state["usual_information"])
    window = history[state["second"] % HISTORY_S]
    state["second"] += 1
    score = state["score"]
    _keep(score, state["information"], precision, window["score"], window["information"])
    _keep(
        score[COMPONENTS:],
        state["rival_information"],
        precision,
        window["rival_score"],
        window["rival_information"],
    )
    for k in range(COMPONENTS):
        for j in range(COMPONENTS):
            window["unmix"][k, j] = state["unmix"][k, j]
    window["doubt"], window["clean"] = doubt * state["stray"][whole], clean
    factor = 1e-300
    for size in range(_SIZE_COUNT):
        mean = state["size_um"][size] * root[0, 0, whole]
        log_ratio = min(mean * (g[0, whole] - mean / 2), _LARGEST_LOG)
        factor += state["size_share"][size] * math.exp(log_ratio)
    factor = (factor + rival[whole]) / (1 + rival[whole])
    window["features"][0], window["features"][1] = log_odds, math.log(factor)
    return log_odds, math.log(factor), g[0, whole] * math.sqrt(doubt * state["stray"][whole])


@inlined
def _keep(
    score: Floats, information: Floats, precision: Floats, scores: Singles, informations: Singles
) -> None:
    """Copy out the evidence of the windows that have just filled."""
    for course in range(ONSETS):
        slot = FULL_WINDOW[course]
        for k in range(len(information)):
            scores[course, k] = precision[slot] * score[k, slot]
            for j in range(k + 1):
                informations[course, k, j] = precision[slot] * information[k, j, slot]


@inlined
def _age(sums: Floats, added: Floats | Singles, weight: float) -> None:
    """Make every slot a second older, and add to it."""
    for slot in range(SLOTS - 1):
        sums[slot] = sums[slot + 1] + weight * added[slot]
    for slot in YOUNGEST:
        sums[slot] = weight * added[slot]


@kernel
def _accumulate(
    white: Floats, weight: float, stray: float, filters: Singles, states: Records
) -> None:
    state, matched = states[0], np.zeros((COMPONENTS + RIVALS) * SLOTS, np.float32)
    for i in range(len(filters)):
        value, row = np.float32(white[i]), filters[i]
        for column in range(len(row)):
            matched[column] += value * row[column]
    for k in range(COMPONENTS + RIVALS):
        _age(state["score"][k], matched[k * SLOTS :], weight)
    for k in range(COMPONENTS):
        for j in range(k + 1):
            _age(state["information"][k, j], state["gain"][k, j], weight)
    for k in range(RIVALS):
        for j in range(k + 1):
            _age(state["rival_information"][k, j], state["rival_gain"][k, j], weight)
    worst = state["stray"]
    for slot in range(SLOTS - 1):
        worst[slot] = max(worst[slot + 1], stray)
    for slot in YOUNGEST:
        worst[slot] = stray


@kernel
def _standardise(
    score: Floats, information: Floats, precision: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """L and g of every slot at once. A component that repeats earlier ones is left at zero."""
    count = len(score)
    root, g, inverse = np.empty((count, count, SLOTS)), np.empty((count, SLOTS)), np.empty(SLOTS)
    for j in range(count):
        for k in range(j, count):
            scale, added = (1.0001, ridge) if j == k else (1.0, 0.0)
            for slot in range(SLOTS):
                root[k, j, slot] = scale * information[k, j, slot] * precision[slot] + added
            for i in range(j):
                for slot in range(SLOTS):
                    root[k, j, slot] -= root[k, i, slot] * root[j, i, slot]
        for slot in range(SLOTS):
            root[j, j, slot] = math.sqrt(abs(root[j, j, slot]))
            inverse[slot] = 1 / root[j, j, slot]
            g[j, slot] = score[j, slot] * precision[slot] * inverse[slot]
        for k in range(j + 1, count):
            for slot in range(SLOTS):
                root[k, j, slot] *= inverse[slot]
        for i in range(j):
            for slot in range(SLOTS):
                g[j, slot] -= root[j, i, slot] * g[i, slot] * inverse[slot]
    return root, g


@inlined
def _exp(x: float) -> float:
    """(e^(x / 1024))^1024 by Taylor's series, which vectorises where `math.exp` does not.

    It is right to 1 part in 10^8 for x within 250 of zero, and takes anything lower for -250.
    """
    y, power = max(x, -250.0) / 1024, 1.0
    for term in range(9, 0, -1):
        power = 1 + power * y * (1 / term)
    for _ in range(10):
        power *= power
    return power


@kernel
def _rival_odds(states: Records, precision: Floats, prior_odds: float) -> Floats:
    """o B_r of every slot. Each rival's size is standard normal."""
    state = states[0]
    root, g = _standardise(state["score"][COMPONENTS:], state["rival_information"], precision, 1.0)
    odds = np.empty(SLOTS)
    for slot in range(SLOTS):
        power, volume = 0.0, 1.0
        for k in range(RIVALS):
            power += g[k, slot] ** 2
            volume *= root[k, k, slot]
        odds[slot] = prior_odds * _exp(min(power / 2, 1.1 * _LARGEST_LOG)) / volume
    return odds


@kernel
def _transit(states: Records, settings: Records) -> None:
    """Let a second pass: stimuli begin, and plateaus end."""
    state, setting = states[0], settings[0]
    entered, plateau = state["entered"], state["plateau"]
    beginning = state["rest"] / setting["stimulus_every_s"]
    state["rest"] -= beginning
    for size in range(_SIZE_COUNT):
        for slot in range(SLOTS - 1):
            entered[size, slot] = entered[size, slot + 1]
        for course in range(ONSETS):
            share = ONSET_SHARES[course] * state["size_share"][size]
            entered[size, YOUNGEST[course]] = beginning * share
        ending, faded = plateau[size] / setting["held_s"], plateau[size] / setting["fading_s"]
        entered[size, YOUNGEST[FALL]] = (1 - _SMALLER_FALL) * ending
        entered[max(size - 1, 0), YOUNGEST[FALL]] += _SMALLER_FALL * ending
        plateau[size] -= ending + faded
        state["rest"] += faded


@kernel
def _observe(
    root: Floats, g: Floats, rival: Floats, precision: Floats, adapt: bool, states: Records
) -> float:
    """Weigh every slot by its evidence, retire the oldest, and return the log odds."""
    state, spread = states[0], np.zeros((COMPONENTS, SLOTS))
    for k in range(COMPONENTS):
        for j in range(k, COMPONENTS):
            sd = 1.0 if j else TRIAL_SPREAD
            for slot in range(SLOTS):
                spread[k, slot] += (sd * root[j, k, slot]) ** 2
    chance, moments, no_rival = np.empty(SLOTS), np.zeros((2, _COURSES)), 1 / (1 + rival)
    acting, ended = state["plateau"].sum(), 0.0
    for size in range(_SIZE_COUNT):
        a, entered = state["size_um"][size], state["entered"][size]
        for slot in range(SLOTS):
            # The sum of squares over variances is kept as one fraction, to divide only once.
            power, volume = g[0, slot] ** 2, 1 + a * a * spread[0, slot]
            left = (g[0, slot] - a * root[0, 0, slot]) ** 2
            for k in range(1, COMPONENTS):
                square, variance = g[k, slot] ** 2, 1 + a * a * spread[k, slot]
                power += square
                left, volume = left * variance + square * volume, volume * variance
            scale = 1 / math.sqrt(volume)
            factor = scale * _exp(min((power - left * scale * scale) / 2, _LARGEST_LOG))
            chance[slot] = entered[slot] * (factor + rival[slot]) * no_rival[slot]
            acting += chance[slot]
        for course in range(_COURSES):
            slot = FULL_WINDOW[course]
            unrivalled = chance[slot] - entered[slot] * rival[slot] * no_rival[slot]
            moments[0, course] += unrivalled * a
            moments[1, course] += unrivalled * a * a
            if course == RISE:
                state["plateau"][size] += chance[OLDEST[course]]
            else:
                ended += chance[OLDEST[course]]
    rest = state["rest"]
    total = rest + acting
    state["rest"] = max((rest + ended) / total, 1e-30)
    for size in range(_SIZE_COUNT):
        state["plateau"][size] /= total
        for slot in range(SLOTS):
            state["entered"][size, slot] *= 1 / total
    for course in range(_COURSES if adapt else 0):
        slot = FULL_WINDOW[course]
        first, second = moments[0, course] / total, moments[1, course] / total
        for k in range(COMPONENTS):
            state["found_score"][k] += first * precision[slot] * state["score"][k, slot]
            for j in range(k + 1):
                information = precision[slot] * state["information"][k, j, slot]
                state["found_information"][k, j] += second * information
    return math.log(acting + 1e-300) - math.log(rest)


@kernel
def _adapt(g: Floats, doubt: float, states: Records, memory_s: float) -> None:
    """Follow the features' variance, and count the seconds in the tail where no response lies."""
    state, whole = states[0], FULL_WINDOW[BRIEF]
    full = state["gain"][0, 0, whole : YOUNGEST[BRIEF] + 1].sum()
    weight = min(state["information"][0, 0, whole] / (full + 1e-30), 1.0)
    weight *= 1.0 if state["calm_s"] > WINDOW_S else _RESPONDING_WEIGHT
    state["variance_s"] = min(state["variance_s"] + weight, _VARIANCE_S)
    for kind, slot in enumerate((whole, FULL_WINDOW[RISE])):
        power = rank = 0.0
        for k in range(COMPONENTS):
            power += min(g[k, slot] ** 2 * doubt * state["stray"][slot], _VARIANCE_CAP)
            rank += state["gain"][k, k, slot] > 0
        excess = weight * (power / max(rank, 1.0) - 1) / state["variance_s"]
        state["variance"][kind] = max(state["variance"][kind] * (1 + excess), _LEAST_VARIANCE)
    if state["calm_s"] > _AFTERMATH_S:
        keep = 1 - 1 / memory_s
        state["null_s"] = keep * state["null_s"] + 1
        state["tail_s"] = keep * state["tail_s"] + (g[0, whole] < -TAIL_Z)


@kernel
def set_gains(slots: Singles, states: Records) -> None:
    """Take what each component adds to the innovation: (input, component or rival, slot)."""
    _products(slots, 0, states[0]["gain"])
    _products(slots, COMPONENTS, states[0]["rival_gain"])


@inlined
def _products(slots: Singles, first: int, lower: Floats) -> None:
    lower.fill(0)
    for k in range(len(lower)):
        for j in range(k + 1):
            total = lower[k, j]
            for i in range(len(slots)):
                a, b = slots[i, first + k], slots[i, first + j]
                for slot in range(SLOTS):
                    total[slot] += np.float64(a[slot]) * b[slot]


@kernel
def transform(lower: Floats, change: Floats) -> None:
    """Replace each slot's lower triangular F with that of `change` F `change`'."""
    half = np.zeros_like(lower)
    for k in range(COMPONENTS):
        for j in range(COMPONENTS):
            for i in range(COMPONENTS):
                for slot in range(SLOTS):
                    half[k, j, slot] += change[k, i] * lower[max(i, j), min(i, j), slot]
    lower.fill(0)
    for k in range(COMPONENTS):
        for j in range(k + 1):
            for i in range(COMPONENTS):
                for slot in range(SLOTS):
                    lower[k, j, slot] += half[k, i, slot] * change[j, i]


@kernel
def visible_um(states: Records, settings: Records, log_odds: float) -> float:
    """The size of brief response that would take the log odds to this half the time.

    It is the size whose median features, in a window of the usual information, would do so.
    """
    state, whole = states[0], FULL_WINDOW[BRIEF]
    gain = np.empty((COMPONENTS, COMPONENTS, SLOTS))
    for k in range(COMPONENTS):
        for j in range(COMPONENTS):
            gain[k, j] = state["gain"][k, j, whole : YOUNGEST[BRIEF] + 1].sum()
    precision = np.full(SLOTS, (state["usual_information"] + 1e-9) / (gain[0, 0, 0] + 1e-30))
    root = _standardise(np.zeros((COMPONENTS, SLOTS)), gain, precision, 1e-6)[0][:, :, 0]
    needed = math.exp(log_odds) * settings[0]["stimulus_every_s"] / _FITTING_ONSETS
    low_um, high_um = _VISIBLE_UM
    for _ in range(14):
        size_um, factor = math.sqrt(low_um * high_um), 0.0
        for size in range(_SIZE_COUNT):
            a, log_factor = state["size_um"][size], 0.0
            for k in range(COMPONENTS):
                departing = 0.0
                for j in range(max(k, 1), COMPONENTS):
                    departing += root[j, k] ** 2
                if k:
                    variance = 1 + a * a * departing
                    log_factor += (1 + _DEPARTING * size_um**2 * departing) * (1 - 1 / variance)
                else:
                    variance = 1 + a * a * (departing + (TRIAL_SPREAD * root[0, 0]) ** 2)
                    log_factor += root[0, 0] ** 2 * (size_um**2 - (size_um - a) ** 2 / variance)
                log_factor -= math.log(variance)
            factor += state["size_share"][size] * math.exp(min(log_factor / 2, _LARGEST_LOG))
        low_um, high_um = (low_um, size_um) if factor > needed else (size_um, high_um)
    return high_um
