"""Each second's innovation: what the noise model did not predict, whitened and weighted.

The inputs are each neighbourhood's change in HbO and HbR over one second. Delay: 0.25 s. An input
that was held through a fault takes its expected value given the others. Real noise has heavy
tails, so a second is weighted by Student's t, with a variance that follows the last few seconds.

Motion, stray light and the scalp mostly show in patterns that the cortex cannot make. Power in
those patterns says that whatever else is seen at the same time is in doubt, and by how much.
"""

import math
from typing import NamedTuple

import numpy as np

from painmon.pipeline.compiling import kernel
from painmon.pipeline.frontend.state import Records, records
from painmon.pipeline.layout import by_place, flatten, neighbourhoods
from painmon.pipeline.recipes.bedside.noise import LAGS, TERMS, NoiseModel, Whitener, carry
from painmon.pipeline.recipes.bedside.settings import Settings
from painmon_devices.probe import Montage
from painmon_models.arrays import Flags, Floats, Integers

KEPT_S = 128
_MOST_LONG, _MOST_SHORT = 12, 4  # larger probes are pooled into this many neighbourhoods
_LEAST_S = 15  # of an input's own noise before it is used
_GROWN_S = 60  # until then the noise model needs every second, whatever it holds
_USUAL_S, _USUAL_CAP = 300, 2.5  # the usual power is a running mean of values capped at this
_VOLATILITY_GAIN, _VOLATILITY_CAP = 0.5, 6.0
_STRAY_KEEP = math.exp(-1 / 3)  # smoothing over 3 s leaves the band in which responses lie
_LASTING_S = 25
_USUAL_DEGREES = 17  # outside the cortex's patterns, with 8 long and 3 short pairs
_SHOCK_KEEP, _SHOCK_GAIN = math.exp(-1 / 90), 0.3  # a bolus takes minutes to wear off
_FULL_WEIGHT = 2 / 3  # of a second that is learnt in full. Gaussian noise is seldom below it


class Innovation(NamedTuple):
    usable_changed: bool
    weight: float
    """From 0 to 1: this second's precision, times the share of the long inputs measured."""
    stray: float
    """At least 1: multiplies the variance of every window that holds this second."""
    shock: float
    """At least 1: multiplies every variance, for minutes after a very large change."""


class Innovations:
    """Input 2n is neighbourhood n's HbO, and 2n + 1 its HbR."""

    def __init__(self, montage: Montage, settings: Settings) -> None:
        is_short = np.array([pair.is_short for pair in montage.pairs])
        points, self._group = flatten(montage), np.full(len(is_short), -1)
        order = by_place(montage)
        for short, most in ((True, _MOST_SHORT), (False, _MOST_LONG)):
            kind = order[is_short[order] == short]
            self._group[kind] = self._group.max() + 1 + neighbourhoods(points[kind], most)
        members = np.eye(self._group.max() + 1)[self._group]
        self.pooling: Floats = (members / members.sum(0)).T
        """(neighbourhood, pair)"""
        count = 2 * len(self.pooling)
        self._inputs = records(count, is_long=False, usable=False, present_s=0, stray=0.0)
        self._inputs["is_long"] = np.repeat(self.pooling @ is_short == 0, 2)
        self._state = records(
            1, second=0, judged_s=0, power=1.0, volatility=1.0, stray=1.0, lasting=1.0, shock=0.0
        )
        self._settings = settings.as_record()
        self._level = np.full((len(is_short), 2), np.nan)
        self._rows = np.zeros((KEPT_S, TERMS, count))
        self._worth = np.zeros((KEPT_S, count))
        self._weight = np.zeros(KEPT_S)
        self._second = self._learnt_s = 0
        self.is_grown = False
        self.noise = NoiseModel(count, settings)
        self.whitener = self.noise.whitener(np.zeros(count, np.bool_))
        self.cortex = np.zeros((0, count))
        """Orthonormal rows that span what the cortex can add to `white`."""
        self.white = np.zeros(count)
        """The latest second's innovation."""

    @property
    def sees_cortex(self) -> bool:
        return bool((self.whitener.used & self._inputs["is_long"]).any())

    @property
    def sees_scalp(self) -> bool:
        return bool((self.whitener.used & ~self._inputs["is_long"]).any())

    def step(
        self, haemoglobin_um: Floats, weight: Floats, trusted: Flags, learn: bool
    ) -> Innovation:
        self._second += 1
        return Innovation._make(
            _step(
                haemoglobin_um,
                weight,
                trusted,
                learn,
                self.is_grown,
                self._group,
                self._level,
                self._inputs,
                self._rows,
                self._worth,
                self._weight,
                self.whitener,
                self.cortex,
                self._state,
                self._settings,
                self.white,
            )
        )

    def spare(self, seconds: int, most: float = 0.0) -> None:
        """Cap the weight with which the last `seconds` are learnt: it cancels later responses."""
        if self.is_grown:
            spared = self._ring(self._second - seconds, self._second)
            self._worth[spared] = np.minimum(self._worth[spared], most)

    def refit(self, wait_s: int) -> None:
        """Learn all but the last `wait_s`, so that a window is judged before it is learnt."""
        self.is_grown = bool(self.noise.seconds.max() > _GROWN_S)
        until_s = max(self._second - wait_s * self.is_grown, self._learnt_s)
        ripe, self._learnt_s = self._ring(self._learnt_s, until_s), until_s
        self.noise.learn(self._rows[ripe], self._worth[ripe])
        used = self._inputs["usable"] & (self.noise.seconds >= _LEAST_S)
        self.whitener = self.noise.whitener(used)

    def latest(self, seconds: int) -> tuple[Floats, Floats]:
        """The last `seconds` as the noise model now whitens them, and their weights."""
        kept = self._ring(self._second - seconds, self._second)
        return self._rows[kept].reshape(seconds, -1) @ self.whitener.white.T, self._weight[kept]

    @staticmethod
    def _ring(start: int, stop: int) -> Integers:
        return np.arange(start, stop) % KEPT_S


@kernel
def _step(
    haemoglobin_um: Floats,
    grade: Floats,
    trusted: Flags,
    learn: bool,
    is_grown: bool,
    group: Integers,
    level: Floats,
    inputs: Records,
    rows: Floats,
    worth: Floats,
    weights: Floats,
    whitener: Whitener,
    cortex: Floats,
    states: Records,
    settings: Records,
    white: Floats,
) -> tuple[bool, float, float, float]:
    state, used = states[0], whitener.used
    now = state["second"] % KEPT_S
    state["second"] += 1
    row, measured = rows[now], np.empty(len(used), np.bool_)
    carry(rows[now - 1], row)
    changed = _pool(haemoglobin_um, grade, trusted, group, level, inputs, row[0], measured)
    most_power = settings[0]["winsorised_power"] * max(state["power"], 1.0)
    _whiten(row, measured, whitener, most_power, white)

    seen = seen_long = used_long = 0
    slow_long = slow_short = 0.0
    for i in range(len(used)):
        seen += used[i] and measured[i]
        used_long += used[i] and inputs[i]["is_long"]
        seen_long += used[i] and inputs[i]["is_long"] and measured[i]
        slow = used[i] * row[-1, i] ** 2 / whitener.slow_variance[i]
        slow_long += slow * inputs[i]["is_long"]
        slow_short += slow * (not inputs[i]["is_long"])
    weight, stray = 0.0, 1.0
    if seen_long:
        degrees = max(seen * (1 - len(cortex) / used.sum()), 1.0)
        weight, stray = _weigh(white, cortex, degrees, inputs, states, settings)
        weight *= seen_long / used_long
    # Drugs and posture change the scalp. Long pairs stand in for it only if they must, and then
    # count for less, since a large response moves them too.
    used_short = used.sum() - used_long
    slow_power = slow_short / used_short if used_short else slow_long / max(5 * used_long, 1)
    excess = _SHOCK_GAIN * (slow_power - settings[0]["shock_power"])
    state["shock"] = max(_SHOCK_KEEP * state["shock"], excess)

    weights[now] = weight
    share = min(weight / _FULL_WEIGHT, 1.0) if is_grown and used_long else 1.0
    for i in range(len(used)):
        inputs[i]["present_s"] = inputs[i]["present_s"] + 1 if measured[i] or used[i] else 0
        worth[now, i] = share if learn and inputs[i]["present_s"] > LAGS else 0.0
    return changed, weight, stray, 1 + state["shock"]


@kernel
def _pool(
    haemoglobin_um: Floats,
    grade: Floats,
    trusted: Flags,
    group: Integers,
    level: Floats,
    inputs: Records,
    change: Floats,
    measured: Flags,
) -> bool:
    """Fill `change` and `measured`, and tell whether the usable inputs are other than they were."""
    sums = np.zeros((3, len(change)))
    moved, shares, offered = sums[0], sums[1], sums[2]
    for pair in range(len(group)):
        for kind in range(2):
            i = 2 * group[pair] + kind
            # The mean of both halves has a null at 1 Hz, where the pulse would alias to zero.
            now = (haemoglobin_um[0, pair, kind] + haemoglobin_um[1, pair, kind]) / 2
            if trusted[pair] and not math.isnan(level[pair, kind]):
                share = grade[pair] + 1e-6  # a pair still filling its window counts if alone
                moved[i] += share * (now - level[pair, kind])
                shares[i] += share
            offered[i] += grade[pair]
            level[pair, kind] = now
    changed = False
    for i in range(len(change)):
        measured[i] = shares[i] > 0
        change[i] = moved[i] / shares[i] if measured[i] else 0.0
        changed |= inputs[i]["usable"] != (offered[i] > 0)
        inputs[i]["usable"] = offered[i] > 0
    return changed


@kernel
def _whiten(
    row: Floats, measured: Flags, whitener: Whitener, most_power: float, white: Floats
) -> None:
    """Fill `white`, and leave in `row` a present that is imputed and winsorised."""
    used, precision, flat = whitener.used, whitener.precision, row.reshape(-1)
    n, error, seen = len(used), np.empty(len(used)), 0
    for i in range(n):
        seen += used[i] and measured[i]
        error[i] = _dot(whitener.residual[i], flat)
    for i in range(n):
        row[0, i] -= error[i]  # which leaves the prediction
    for _ in range(20 if seen < used.sum() else 0):  # Gauss-Seidel
        for i in range(n):
            if used[i] and not measured[i]:
                error[i] = error[i] - _dot(error, precision[i]) / precision[i, i] if seen else 0.0
    for i in range(n):
        white[i] = _dot(error, whitener.white[i])
    # Among very few inputs, power varies too much by chance to be capped in proportion to them.
    keep = min(math.sqrt(most_power * max(seen, 8) / (_dot(white, white) + 1e-30)), 1.0)
    for i in range(n):
        row[0, i] += keep * error[i]


@kernel
def _weigh(
    white: Floats,
    cortex: Floats,
    degrees: float,
    inputs: Records,
    states: Records,
    settings: Records,
) -> tuple[float, float]:
    """This second's weight and stray factor, from the part of `white` that is not the cortex's."""
    state, setting, outside = states[0], settings[0], white.copy()
    for pattern in cortex:
        along = _dot(pattern, white)
        for i in range(len(white)):
            outside[i] -= along * pattern[i]
    state["judged_s"] += 1
    gain = 1 / min(state["judged_s"] + 3, _USUAL_S)

    power = _dot(outside, outside) / degrees / state["power"]
    state["power"] = max(state["power"] * (1 + gain * (min(power, _USUAL_CAP) - 1)), 0.05)
    tails = setting["tail_degrees"]
    variance = (tails * state["volatility"] + degrees * power) / (tails + degrees)
    state["volatility"] += _VOLATILITY_GAIN * (min(variance, _VOLATILITY_CAP) - state["volatility"])
    weight = 1 / max(variance, 1.0)

    stray, fresh = 0.0, math.sqrt((1 - _STRAY_KEEP**2) * weight)
    for i in range(len(white)):
        inputs[i]["stray"] = _STRAY_KEEP * inputs[i]["stray"] + fresh * outside[i]
        stray += inputs[i]["stray"] ** 2
    stray /= degrees * state["stray"]
    state["stray"] = max(state["stray"] * (1 + gain * (min(stray, _USUAL_CAP) - 1)), 0.05)
    state["lasting"] += (min(stray, _VOLATILITY_CAP) - state["lasting"]) / _LASTING_S
    chance = math.sqrt(max(_USUAL_DEGREES / degrees, 1.0))  # Fewer inputs vary more by chance.
    lasting = (state["lasting"] / (1 + chance * (setting["lasting_stray_power"] - 1))) ** 2
    return weight, max(stray / (1 + chance * (setting["stray_power"] - 1)), lasting, 1.0)


@kernel
def _dot(a: Floats, b: Floats) -> float:
    """Over the length of `a`. Numba's own would import scipy."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
