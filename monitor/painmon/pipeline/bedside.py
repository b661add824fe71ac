"""The `bedside` recipe: the window's signed Morlet components, whitened by the patient's noise.

With B the recipe's response components laid out on this probe, C the noise's covariance over the
window and x the window,

    score = B' inv(C) x,    information = B' inv(C) B = L L',    g = inv(L) score

so g is standard normal at rest in every patient and on every probe. g[0] is the matched filter
for the cohort's response, and the rest are the departures from it. The features are g, the energy
of those departures, and the matched filter for a calibrated patient's own response.
"""

import math

import numpy as np
from numba import njit

from painmon.pipeline.arrays import Flags, Floats, Integers
from painmon.pipeline.layout import flatten, neighbourhoods, patterns
from painmon.pipeline.noise import LAGS, NoiseModel
from painmon.pipeline.quality import WINDOW_S
from painmon_devices.probe import Montage
from painmon_models.model import Recipe

_MOST_LONG, _MOST_SHORT = 12, 4  # larger probes are pooled into this many neighbourhoods
_SPAN = WINDOW_S + LAGS  # seconds that one window's features rest on
_REFIT_S = 20
_KEPT = _SPAN + _REFIT_S
_LEAST_S = 15  # of an input's own noise before it is used
_YOUNG_S = 100  # until then the noise model needs every second, and is refitted more often
_OUTLIER = 4.0  # times a second's usual whitened power
_RESPONSE_Z = 3.5  # above this the window is taken for a response, and not learnt as noise
_SCALE_S, _SCALE_PRIOR_S = 300, 30


class BedsideFeatures:
    """`own` is a calibrated patient's response, as a multiple of each component."""

    def __init__(self, recipe: Recipe, montage: Montage, own: Floats | None = None) -> None:
        assert recipe.components is not None
        self._group = _groups(montage)
        members = np.eye(self._group.max() + 1)[self._group]
        self._patterns = (members / members.sum(0)).T @ patterns(montage)
        self._designs = self.lay_out(recipe.components)
        count, inputs = len(self._designs), 2 * len(self._patterns)
        self._own = np.zeros(count) if own is None else own
        self.noise = NoiseModel(inputs, recipe.memory_s)
        self.width = recipe.features
        self.clean_s, self.needed_s = 0, recipe.baseline_s
        self.unstable = False

        self._level = np.full((len(self._group), 2), np.nan)
        self._history = np.zeros((_KEPT, inputs))
        self._present = np.zeros((_KEPT, inputs), np.bool_)
        self._learnable = np.zeros(_KEPT, np.bool_)
        self._wanted, self._used = np.zeros((2, inputs), np.bool_)
        self._unlearnt_s = self._since_fit_s = 0
        self._residual, self._rows = np.zeros((2, inputs, (LAGS + 1) * inputs))
        self._precision = np.zeros((inputs, inputs))
        self._filters = np.zeros((count + 1, _SPAN * inputs))
        self._shrink = np.zeros(count)
        self._scale = np.array([1.0, _SCALE_PRIOR_S, count])  # variance, its weight, g's rank

    def start_from(self, covariance: Floats, seconds: Floats) -> None:
        """Begin with noise already learnt on this montage, so that only the window must fill."""
        self.noise.restore(covariance, seconds)
        self.needed_s = WINDOW_S

    def step(
        self, haemoglobin_um: Floats, weight: Floats, trusted: Flags, learn: bool
    ) -> Floats | None:
        changed = _observe(
            *(haemoglobin_um, weight, trusted, learn, self._group, self._level, self._wanted),
            *(self._used, self._residual, self._precision, self._scale),
            *(self._history, self._present, self._learnable),
        )
        self.clean_s += learn
        self._unlearnt_s += 1
        self._since_fit_s += 1
        due_s = _REFIT_S if self.clean_s > _YOUNG_S else _REFIT_S // 4
        if changed or self._since_fit_s >= due_s or (learn and self.clean_s == self.needed_s):
            self._refit()
        if self.clean_s < self.needed_s or not self._shrink[0]:
            return None
        features = np.empty(self.width)
        _project(
            *(self._filters, self._shrink, learn, self._history, self._learnable),
            *(self._scale, features),
        )
        return features

    def lay_out(self, components: Floats) -> Floats:
        """What responses would add to this probe's inputs: (component, second, lag, input)."""
        levels = (
            (components @ self._patterns.T).swapaxes(2, 3).reshape(len(components), WINDOW_S, -1)
        )
        before = np.zeros((len(levels), LAGS + 1, levels.shape[2]))
        return _lagged(np.diff(levels, axis=1, prepend=before))

    def evidence(self, designs: Floats) -> tuple[Floats, Floats]:
        """The latest window's score and information, for any responses that were laid out."""
        whitened = self._whiten(np.concatenate([designs, _lagged(self._history[None, -_SPAN:])]))
        products = whitened[:-1] @ whitened.T / self._scale[0]
        return products[:, -1], products[:, :-1]

    def spare_window(self) -> None:
        """Keep the latest window, known to hold a response, from being learnt as noise."""
        self._learnable[-WINDOW_S:] = False

    def _whiten(self, designs: Floats) -> Floats:
        return (designs.reshape(len(designs) * WINDOW_S, -1) @ self._rows.T).reshape(
            len(designs), -1
        )

    def _refit(self) -> None:
        # A grown model waits for a window's verdict before it learns that window as noise.
        wait_s = min(WINDOW_S if self.noise.seconds.max() > _YOUNG_S else 0, self._unlearnt_s)
        ripe = slice(_KEPT - LAGS - self._unlearnt_s, _KEPT - LAGS - wait_s)
        learnable = self._learnable[LAGS:][ripe]
        present = _lagged(self._present)[ripe][learnable].all(1)
        self.noise.learn(_lagged(self._history)[ripe][learnable], present)
        self._unlearnt_s, self._since_fit_s = wait_s, 0

        self._used[:] = self._wanted & (self.noise.seconds >= _LEAST_S)
        self._shrink[:] = 0
        if not self._used.any():
            return
        self._residual, white = self.noise.whitener(self._used)
        self._precision = white.T @ white
        count, inputs = len(self._designs), len(white)
        self._rows = rows = white @ self._residual
        whitened = self._whiten(self._designs)
        information = whitened @ whitened.T
        if not information[0, 0]:  # only short pairs are left
            return
        root = information_root(information)
        own = self._own @ root
        mix = np.vstack([np.eye(count), own / (np.linalg.norm(own) or 1)]) @ np.linalg.inv(root)
        by_lag = ((mix @ whitened).reshape(-1, inputs) @ rows).reshape(
            count + 1, WINDOW_S, -1, inputs
        )
        filters = np.zeros((count + 1, _SPAN, inputs))
        for lag in range(LAGS + 1):
            filters[:, LAGS - lag : _SPAN - lag] += by_lag[:, :, lag]
        self._filters = filters.reshape(count + 1, -1)
        self._shrink = 1 - 1 / (1 + root.diagonal() ** 2)
        self._scale[2] = np.sum((mix[:count] @ whitened) ** 2)


def information_root(information: Floats) -> Floats:
    """L. The ridge silences components that this probe cannot tell from earlier ones."""
    ridge = np.diag(1e-4 * information.diagonal() + 1e-12)
    return np.linalg.cholesky(information + ridge).astype(np.float64)


def _groups(montage: Montage) -> Integers:
    """Each pair's neighbourhood, the short pairs' first."""
    is_short = np.array([pair.is_short for pair in montage.pairs])
    points, group = flatten(montage), np.full(len(is_short), -1)
    for kind, most in ((is_short, _MOST_SHORT), (~is_short, _MOST_LONG)):
        group[kind] = group.max() + 1 + neighbourhoods(points[kind], most)
    return group


def _lagged(series: Floats | Flags) -> Floats:
    """(..., time, input) to (..., time - LAGS, lag, input)."""
    lags = np.arange(LAGS, series.shape[-2])[:, None] - np.arange(LAGS + 1)
    return series[..., lags, :]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _observe(
    haemoglobin_um: Floats,
    weight: Floats,
    trusted: Flags,
    learn: bool,
    group: Integers,
    level: Floats,
    wanted: Flags,
    used: Flags,
    residual: Floats,
    precision: Floats,
    scale: Floats,
    history: Floats,
    present: Flags,
    learnable: Flags,
) -> bool:
    """Append this second's cleaned changes to the history. Tell if the usable inputs changed."""
    inputs = len(used)
    for t in range(_KEPT - 1):
        learnable[t] = learnable[t + 1]
        for i in range(inputs):
            history[t, i], present[t, i] = history[t + 1, i], present[t + 1, i]

    work = np.zeros((4, inputs))
    x, total, usable, error = work[0], work[1], work[2], work[3]
    for pair in range(len(group)):
        for kind in range(2):
            i = 2 * group[pair] + kind
            # The mean of both halves has a null at 1 Hz, where the pulse would alias to zero.
            now = (haemoglobin_um[0, pair, kind] + haemoglobin_um[1, pair, kind]) / 2
            if trusted[pair] and not math.isnan(level[pair, kind]):
                x[i] += (weight[pair] + 1e-6) * (now - level[pair, kind])
                total[i] += weight[pair] + 1e-6
            usable[i] += weight[pair]
            level[pair, kind] = now
    changed = False
    for i in range(inputs):
        history[-1, i] = x[i] / total[i] if total[i] else 0.0
        present[-1, i] = total[i] > 0 or used[i]
        changed |= wanted[i] != (usable[i] > 0)
        wanted[i] = usable[i] > 0

    measured = 0
    for i in range(inputs):
        if used[i]:
            measured += total[i] > 0
            for lag in range(LAGS + 1):
                for j in range(inputs):
                    error[i] += residual[i, lag * inputs + j] * history[_KEPT - 1 - lag, j]
            history[-1, i] -= error[i]
    # A held input takes its expected value, given the past and the other inputs (Gauss-Seidel).
    for _ in range(30):
        for i in range(inputs):
            if used[i] and not total[i]:
                pull = 0.0
                for j in range(inputs):
                    pull += precision[i, j] * error[j]
                error[i] = error[i] - pull / precision[i, i] if measured else 0.0
    power = 0.0
    for i in range(inputs):
        for j in range(inputs):
            power += error[i] * precision[i, j] * error[j]
    limit = _OUTLIER * max(measured, 8) * max(scale[0], 1.0)
    keep = math.sqrt(limit / power) if power > limit else 1.0
    for i in range(inputs):
        history[-1, i] += keep * error[i]
    learnable[-1] = learn
    return changed


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _project(
    filters: Floats,
    shrink: Floats,
    learn: bool,
    history: Floats,
    learnable: Flags,
    scale: Floats,
    features: Floats,
) -> None:
    window = history[_KEPT - _SPAN :].reshape(-1)
    for k in range(len(filters)):
        total = 0.0
        for i in range(len(window)):
            total += filters[k, i] * window[i]
        features[k] = total
    count = len(shrink)
    if learn:
        # What the noise model misses, or has yet to learn, shows as g's variance.
        power = 0.0
        for k in range(count):
            power += min(features[k] ** 2, 6 * scale[0]) / scale[2]
        scale[1] = min(scale[1] + 1, _SCALE_S)
        scale[0] = max(scale[0] + (power - scale[0]) / scale[1], 0.5)
    energy = 0.0
    for k in range(count + 1):
        features[k] /= math.sqrt(scale[0])
        if 0 < k < count:
            energy += shrink[k] * features[k] ** 2
    features[-1] = math.log1p(energy)
    if max(abs(features[0]), features[count]) > _RESPONSE_Z:
        for t in range(_KEPT - WINDOW_S, _KEPT):
            learnable[t] = False
