"""The `bedside` recipe: the window's signed Morlet components, whitened by the patient's noise.

With B the recipe's response components laid out on this probe, C the noise's covariance over the
window and x the window,

    score = B' inv(C) x,    information = B' inv(C) B = L L',    g = inv(L) score

so g is standard normal at rest in every patient and on every probe. g[0] is the matched filter
for the cohort's response, and the rest are departures from it. The features are g, the matched
filter for a calibrated patient's own response, and the energy of the departures.

Ramps follow the components in B. A response comes back within the window and a drug's or a tilt's
effect does not, so the features shrink as the ramps explain more of it. A window that looks like a
response but is far better explained by ramps, or that holds a jolt, is `unstable`.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import njit

from painmon.pipeline.layout import from_stored, same_inputs
from painmon.pipeline.morlet import morlet_basis
from painmon.pipeline.recipes.bedside.changes import Inputs
from painmon.pipeline.recipes.bedside.noise import LAGS, NoiseModel, lagged
from painmon.pipeline.recipes.recipe import LabelledRun
from painmon_devices.probe import Montage
from painmon_models.arrays import Flags, Floats
from painmon_models.response import RESPONSE_SHAPE, Evidence, wide_basis

WINDOW_S = RESPONSE_SHAPE[0]
_SPAN = WINDOW_S + LAGS  # seconds that one window's features rest on
_REFIT_S = 20
_KEPT = _SPAN + _REFIT_S
_LEAST_S = 15  # of an input's own noise before it is used
_YOUNG_S = 60  # until then the noise model needs every second, and is refitted more often
_RESPONSE_Z = 3.5  # above this the window is taken for a response, and not learnt as noise
_FIRST_VARIANCE, _SCALE_PRIOR_S, _SCALE_S = 1.0, 40, 500
_CAUTION_S = 40  # the noise is taken as larger by this over the seconds that it rests on
_LEAD = 3  # how many of the other components the matched filter counts for, in that variance
_RAMP_STARTS_S = (0, 12)
_RAMP_POWER, _RAMP_SHARE = 12.0, 0.1  # of g's power: as much as the ramps may explain unremarked
_SUSPECT_Z, _UNSTABLE_DOUBT = 2.0, 3.0
_JOLT_Z = 7.0  # more than a jolt gives once it is drawn in; a response this large is its own jolt

# Entries of the running scale: g's variance, the seconds it rests on, g's rank on this probe, and
# the divisor that keeps a young noise model's errors from raising alerts.
_VARIANCE, _WEIGHT, _RANK, _CAUTION = range(4)


class BedsideFeatures:
    """`own` is a calibrated patient's response, as a multiple of each component."""

    def __init__(
        self,
        montage: Montage,
        components: Floats,
        baseline_s: int,
        memory_s: float,
        own: Floats | None = None,
    ) -> None:
        self.components, self.width = components, len(components) + 2
        self._montage, self._baseline_s, self._memory_s = montage, baseline_s, memory_s
        self._own = np.zeros(len(components)) if own is None else own
        self.restart()

    def restart(self) -> None:
        self.needed_s, self.clean_s = self._baseline_s, 0
        self.unstable = self._grown = False
        self._inputs = Inputs(self._montage, _KEPT)
        self.noise = NoiseModel(self._inputs.count, self._memory_s)
        self._whitener = self.noise.whitener(self._inputs.usable)
        self._designs = self.lay_out(np.concatenate([self.components, _ramps()]))
        self._filters: Floats | None = None
        self._shrink = np.zeros(len(self._own))
        self._scale = np.array([_FIRST_VARIANCE, _SCALE_PRIOR_S, len(self._own), 1.0])
        self._learnable = np.zeros(_KEPT, np.bool_)
        self._unlearnt_s = self._since_fit_s = 0

    def recall(self, montage: dict[str, Any], covariance: Floats, seconds: Floats) -> None:
        """Begin with a calibration's noise if it is this montage's, however it was numbered."""
        if same_inputs(from_stored(montage), self._montage):
            self.noise.restore(covariance, seconds)
            self.needed_s = WINDOW_S

    def step(
        self, haemoglobin_um: Floats, weight: Floats, trusted: Flags, learn: bool
    ) -> Floats | None:
        variance = self._scale.item(_VARIANCE)
        changed = self._inputs.step(haemoglobin_um, weight, trusted, self._whitener, variance)
        self._learnable[:-1], self._learnable[-1] = self._learnable[1:], learn
        self.clean_s += learn
        self._unlearnt_s += 1
        self._since_fit_s += 1
        due_s = _REFIT_S if self.clean_s > 2 * _YOUNG_S else _REFIT_S // 2
        if changed or self._since_fit_s >= due_s or (learn and self.clean_s == self.needed_s):
            self._learn()
            self._design_filters()
        if self.clean_s < self.needed_s or self._filters is None:
            return None
        features = np.empty(self.width)
        adapt, calm = learn and self._grown, self._inputs.calm_s >= WINDOW_S
        is_response, self.unstable = _project(
            self._filters, self._shrink, self._inputs.history, adapt, calm, self._scale, features
        )
        if is_response:
            self.spare_window()
        return features

    def lay_out(self, responses: Floats) -> Floats:
        """What responses would add to this probe's inputs: (response, second, lag, input)."""
        levels = (responses @ self._inputs.patterns.T).mT.reshape(len(responses), WINDOW_S, -1)
        before = np.zeros((len(levels), LAGS + 1, self._inputs.count))
        return lagged(np.diff(levels, axis=1, prepend=before))

    def evidence(self, designs: Floats) -> tuple[Floats, Floats]:
        """The latest window's score and information, for any responses that were laid out."""
        whitened, window = self._whiten(designs), lagged(self._inputs.history[None, -_SPAN:])
        scaled = whitened / self._scale[_VARIANCE]
        return scaled @ self._whiten(window)[0], scaled @ whitened.T

    def spare_window(self) -> None:
        """Keep the latest window from being learnt as noise, which would cancel later responses."""
        self._learnable[-WINDOW_S:] = False

    def _whiten(self, designs: Floats) -> Floats:
        rows = designs.reshape(len(designs) * WINDOW_S, -1) @ self._whitener.white.T
        return rows.reshape(len(designs), -1)

    def _learn(self) -> None:
        # A grown model learns a window only after judging it, so it is never judged in sample.
        self._grown = bool(self.noise.seconds.max() > _YOUNG_S)
        wait_s = min(WINDOW_S * self._grown, self._unlearnt_s)
        ripe = slice(_KEPT - self._unlearnt_s - LAGS, _KEPT - wait_s)
        learnable = self._learnable[ripe][LAGS:]
        present = np.asarray(lagged(self._inputs.present[ripe])[learnable].all(1))
        self.noise.learn(lagged(self._inputs.history[ripe])[learnable], present)
        self._unlearnt_s, self._since_fit_s = wait_s, 0
        self._whitener = self.noise.whitener(self._inputs.usable & (self.noise.seconds >= _LEAST_S))

    def _design_filters(self) -> None:
        """Fold the whitening into a row each for g, the own response and the ramps."""
        count, inputs = len(self._own), self._inputs.count
        whitened = self._whiten(self._designs)
        information = whitened @ whitened.T
        if not information[0, 0]:  # no long pair is in use
            self._filters = None
            return
        root = information_root(information)
        rows = np.linalg.inv(root) @ whitened
        own = self._own @ root[:count, :count]
        own = own @ rows[:count] / (math.sqrt(own @ own) or 1)
        rows = np.concatenate([rows[:count], own[None], rows[count:]])
        by_lag = rows.reshape(-1, inputs) @ self._whitener.white
        self._filters = _fold(by_lag.reshape(len(rows), WINDOW_S, LAGS + 1, inputs))
        self._shrink = 1 - 1 / (1 + root.diagonal()[:count] ** 2)
        self._scale[_CAUTION] = math.sqrt(1 + _CAUTION_S / self.noise.seconds.max())
        self._scale[_RANK] = np.vdot(rows[:count], rows[:count])


@cache
def waveforms() -> Floats:
    """The signed Morlet waveforms from which a response's time course is built."""
    return morlet_basis(np.arange(1.0, WINDOW_S + 1), 8)


def weigh_trials(stage: BedsideFeatures, run: LabelledRun, total: Evidence) -> Floats:
    """Add the evidence of a run's noxious trials to `total`. Return its feature table."""
    trials = set(run.trace.reading_of(run.trace.noxious_s))
    designs = stage.lay_out(wide_basis(waveforms()))
    table = np.full((len(run.trace.time_s), stage.width), np.nan)
    for index, features in run.windows(stage):
        table[index] = features
        if index in trials:
            for part, more in zip(total, stage.evidence(designs), strict=True):
                part += more
            stage.spare_window()
    return table


def information_root(information: Floats) -> Floats:
    """L. The ridge silences components that this probe cannot tell from earlier ones."""
    ridge = np.diag(1e-4 * information.diagonal() + 1e-12)
    return np.linalg.cholesky(information + ridge).astype(np.float64)


def _ramps() -> Floats:
    ramps = np.zeros((len(_RAMP_STARTS_S), 2, *RESPONSE_SHAPE))
    for ramp, start_s in zip(ramps, _RAMP_STARTS_S, strict=True):
        ramp[0, :, 0, 0] = ramp[1, :, 1, 0] = np.maximum(np.arange(1, WINDOW_S + 1) - start_s, 0)
    return ramps.reshape(-1, *RESPONSE_SHAPE)


@njit(cache=True, nogil=True)
def _fold(by_lag: Floats) -> Floats:
    """(row, second, lag, input) weights, as weights on the (second, input) history."""
    rows, _, _, inputs = by_lag.shape
    filters = np.zeros((rows, _SPAN, inputs))
    for row in range(rows):
        for second in range(WINDOW_S):
            for lag in range(LAGS + 1):
                for i in range(inputs):
                    filters[row, second + LAGS - lag, i] += by_lag[row, second, lag, i]
    return filters.reshape(rows, -1)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _project(
    filters: Floats,
    shrink: Floats,
    history: Floats,
    adapt: bool,
    calm: bool,
    scale: Floats,
    features: Floats,
) -> tuple[bool, bool]:
    """Fill `features`. Tell whether the window holds a clear response, and if it is unstable."""
    window, count = history[_KEPT - _SPAN :].reshape(-1), len(shrink)
    power = clipped = energy = drift = 0.0
    for k in range(len(filters)):
        z = 0.0
        for i in range(len(window)):
            z += filters[k, i] * window[i]
        z /= math.sqrt(scale[_VARIANCE])
        if k > count:
            drift += z * z
        else:
            features[k] = z
        if k < count:
            power += z * z
            clipped += min(z * z, 6.0) * (1 if k else _LEAD)
            energy += shrink[k] * z * z * (k > 0)
    if adapt:  # what the noise model misses, or has yet to learn, shows as g's variance
        scale[_WEIGHT] = min(scale[_WEIGHT] + 1, _SCALE_S)
        excess = clipped / (scale[_RANK] + _LEAD - 1) - 1
        scale[_VARIANCE] = max(scale[_VARIANCE] * (1 + excess / scale[_WEIGHT]), 0.25)
    match = features[count] or features[0]  # the patient's own response, if they have one
    doubt = max(drift / (_RAMP_POWER + _RAMP_SHARE * power), 1.0)
    for k in range(count + 1):
        features[k] /= doubt * scale[_CAUTION]
    features[-1] = math.log1p(energy / doubt**2)
    jolted = not calm and match < _JOLT_Z
    unstable = match > _SUSPECT_Z and (doubt > _UNSTABLE_DOUBT or jolted)
    return abs(match) > _RESPONSE_Z * doubt, unstable
