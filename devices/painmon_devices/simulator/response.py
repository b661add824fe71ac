"""What a stimulus does to the cortex, the scalp and the heart.

Only the sign, size and timing of the cortical response to noxious stimuli are published.
Everything else here is an assumption.
"""

import math
from dataclasses import dataclass

import numpy as np

from painmon_devices.recording import Event, Times
from painmon_devices.simulator.chance import around, generator
from painmon_devices.simulator.head import Array, Head
from painmon_devices.simulator.patient import SimulatedPatient

NOXIOUS, INNOCUOUS, BRUSH = "noxious", "innocuous", "brush"
LEVELS = {NOXIOUS: 7, INNOCUOUS: 3, BRUSH: 0}
"""The rating out of 10 that each kind of stimulus is set to give, unless it has a `level`."""
STIMULUS_S = 5.0
RECOVERY_S = 300.0
FOREHEAD_PAIRS = 8


@dataclass(frozen=True)
class Trial:
    """A stimulus as it was felt."""

    event: Event
    level: float
    vigour: float
    """About 1: habituation and chance, which show in both the response and the rating."""
    slowness: float
    """About 1: stretches the response in time."""


class Perception:
    """Turns a run's stimuli, given in time order, into trials."""

    def __init__(self, patient: SimulatedPatient, run: int) -> None:
        self._habituation = patient.habituation
        self._rng = generator("trials", patient.seed, run)
        self._fatigue = 0.0
        self._last_s = 0.0

    def feel(self, event: Event) -> Trial:
        """The next trial. The event's label must be one of `LEVELS`."""
        self._fatigue *= math.exp(-abs(event.onset_s - self._last_s) / RECOVERY_S)
        self._last_s = event.onset_s
        vigour = (1 - self._fatigue) * self._rng.gamma(12, 1 / 12)
        if event.label == NOXIOUS:
            self._fatigue += self._habituation * (1 - self._fatigue)
        level = float(event.columns.get("level", LEVELS[event.label]))
        return Trial(event, level, vigour, around(self._rng, 1, 0.07))


def bump(since_s: Times, peak_s: float, sharpness: float) -> Array:
    """A gamma curve that leaves 0 at time 0 and reaches 1 at `peak_s`."""
    x = np.maximum(since_s / peak_s, 0)
    return np.asarray((x * np.exp(1 - x)) ** sharpness)


class Responses:
    """The sum of the responses to the stimuli so far."""

    def __init__(self, patient: SimulatedPatient, head: Head, run: int) -> None:
        self._patient, self._head = patient, head
        self._perception = Perception(patient, run)
        self._trials: list[Trial] = []
        rng = generator("response map", patient.seed)
        pairs, optodes = head.touches.shape
        offsets_mm = head.midpoints_mm - head.forehead_mm - [*patient.focus_mm, 0]
        near = np.exp(-0.5 * (offsets_mm**2).sum(axis=1) / patient.spread_mm**2)
        cortex = head.cortex * near * rng.lognormal(0, 0.2, pairs)
        if cortex.any():
            cortex /= np.sort(cortex[head.cortex > 0])[-FOREHEAD_PAIRS:].mean()
        scalp = head.scalp @ rng.lognormal(0, 0.25, optodes)
        self._maps = np.array([-patient.response_um * cortex, patient.scalp_response_um * scalp])

    def add(self, event: Event) -> None:
        """Start a response, if the event is a stimulus."""
        if event.label in LEVELS:
            self._trials.append(self._perception.feel(event))

    def add_to(self, density: Array, time_s: Times) -> None:
        """Add the responses at these times to `density`."""
        for trial, part, since_s in self._under_way(time_s):
            cortex, scalp = self._sizes(trial)
            hbo = cortex * self._cortical(trial, since_s)
            hbr = cortex * self._cortical(trial, since_s - self._patient.hbr_lag_s)
            skin = scalp * bump(since_s, self._patient.scalp_latency_s * trial.slowness, 3.5)
            layers = np.array([[hbo, skin], [self._patient.hbr_ratio * hbr, 0.1 * skin]])
            density[part] += self._head.density((self._maps.T @ layers).T)

    def extra_beats(self, time_s: Times) -> Array:
        """The heart runs ahead for a few seconds, then falls back into step."""
        beats = np.zeros(len(time_s))
        for trial, part, since_s in self._under_way(time_s):
            # This bump's steepest slope is 0.23 per second.
            lead = self._patient.heart_response_bpm / 60 / 0.23 * self._sizes(trial)[1]
            beats[part] += lead * bump(since_s, 8, 3)
        return beats

    def _sizes(self, trial: Trial) -> tuple[float, float]:
        """In cortex and in scalp. Any stimulus startles, so the scalp tells them apart less."""
        cortex, scalp = {
            NOXIOUS: (trial.level / LEVELS[NOXIOUS], trial.level / LEVELS[NOXIOUS]),
            INNOCUOUS: (self._patient.innocuous_share, 0.5),
            BRUSH: (self._patient.brush_share, 0.25),
        }[trial.event.label]
        return cortex * trial.vigour, scalp * trial.vigour

    def _cortical(self, trial: Trial, since_s: Times) -> Array:
        """A longer stimulus holds the response at its peak for that much longer."""
        peak_s, sharpness = self._patient.latency_s * trial.slowness, self._patient.sharpness
        since_s = since_s - np.clip(since_s - peak_s, 0, _held_s(trial))
        rebound = self._patient.rebound * bump(since_s, 2.2 * peak_s, 2 * sharpness)
        return bump(since_s, peak_s, sharpness) - rebound

    def _under_way(self, time_s: Times) -> list[tuple[Trial, slice, Times]]:
        """Each trial that touches these times, with its samples and their time since its onset."""
        self._trials = [trial for trial in self._trials if _end_s(trial) > time_s[0]]
        parts = [slice(*time_s.searchsorted([t.event.onset_s, _end_s(t)])) for t in self._trials]
        return [
            (trial, part, time_s[part] - trial.event.onset_s)
            for trial, part in zip(self._trials, parts, strict=True)
        ]


def _held_s(trial: Trial) -> float:
    return max(trial.event.duration_s - STIMULUS_S, 0)


def _end_s(trial: Trial) -> float:
    return trial.event.onset_s + _held_s(trial) + 60
