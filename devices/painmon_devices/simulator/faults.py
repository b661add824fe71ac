"""Faults, scheduled in sample time, for any recording or stream of chunks.

`where` is `all`, `short`, `long`, an optode (`S1`, `D2`), a pair (`S1_D2`), or several of these
with commas between. A fault with a `seed` draws its size and time course from it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from painmon_devices.errors import InputError
from painmon_devices.probe import Probe
from painmon_devices.recording import Chunk, Quantity, Recording, SignalInfo, Times
from painmon_devices.simulator.chance import around, generator
from painmon_devices.simulator.head import Array, Head
from painmon_devices.simulator.response import bump

FULL_SCALE = 2.0**24
"""The most light that the simulated detector reports."""


@dataclass(frozen=True, eq=False)
class Scene:
    """The samples that a fault acts on."""

    since_s: Times
    """Time since the fault's onset."""
    light: Array
    first: Array
    """(pair, wavelength): the light when the fault began."""
    head: Head

    def absorb(self, course: Array, density: Array) -> Array:
        """The light after adding `density` (pair, wavelength), scaled over time by `course`."""
        return np.asarray(self.light * np.exp(-course[:, None, None] * density))

    def noise(self) -> Array:
        """Unit white noise that depends on time alone, and so not on the size of the chunks."""
        ticks = np.round(self.since_s * 1e4).astype(np.uint64)[:, None, None]
        channels = np.arange(self.first.size, dtype=np.uint64).reshape(self.first.shape)
        bits = (ticks << np.uint64(16)) + channels
        for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's.
            bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(odd)
        quarters = bits[..., None].view(np.uint16)
        return np.asarray((quarters.mean(axis=-1) / 2**16 - 0.5) * math.sqrt(48))


class Distortion(Protocol):
    """A fault that changes the light. Any object with these members is one."""

    @property
    def onset_s(self) -> float: ...
    @property
    def duration_s(self) -> float: ...
    @property
    def where(self) -> str: ...

    def distort(self, scene: Scene) -> Array | float:
        """The faulty light of every pair. Only those in `where` take it."""


@dataclass(frozen=True)
class _Span:
    onset_s: float
    duration_s: float = math.inf
    where: str = "all"


@dataclass(frozen=True)
class Gap:
    """No samples arrive."""

    onset_s: float
    duration_s: float


Fault = Distortion | Gap


class Dead(_Span):
    """No light arrives, which leaves the detector's dark noise."""

    def distort(self, scene: Scene) -> Array:
        return 1e-3 * scene.first * (1 + scene.noise())


class Flat(_Span):
    """One value repeats."""

    def distort(self, scene: Scene) -> Array:
        return scene.first


class Saturated(_Span):
    """So much light arrives that the detector clips."""

    def distort(self, scene: Scene) -> Array:
        return np.maximum(scene.first, FULL_SCALE)


class Invalid(_Span):
    """The device sends NaN."""

    def distort(self, scene: Scene) -> float:
        return math.nan


class Pulseless(_Span):
    """Light of the usual strength that has not passed through living tissue."""

    def distort(self, scene: Scene) -> Array:
        drift = 0.005 * np.sin(scene.since_s / 20)[:, None, None]
        return np.asarray(scene.first * (1 + drift + 0.002 * scene.noise()))


class Lifted(_Span):
    """An optode comes off the skin in half a second, and sees weak, wavering room light."""

    def distort(self, scene: Scene) -> Array:
        since_s = scene.since_s[:, None, None]
        room = 0.03 * scene.first * (1 + 0.2 * np.sin(since_s / 3) + 0.05 * scene.noise())
        contact = np.maximum(1 - since_s / 0.5, 0) ** 2
        return np.asarray(contact * scene.light + (1 - contact) * room)


@dataclass(frozen=True)
class GainStep(_Span):
    """The detector's gain changes."""

    factor: float = 2.0

    def distort(self, scene: Scene) -> Array:
        return scene.light * self.factor


def _jolt(rng: np.random.Generator, head: Head, median: float) -> Array:
    """(pair, wavelength) density from moved optodes: uneven, and nearly the same in each colour."""
    pairs, optodes = head.touches.shape
    moved = rng.normal(rng.normal(0, 0.7), 0.7, optodes) * around(rng, median, 0.6)
    return np.asarray((head.touches @ moved)[:, None] * rng.normal(1, 0.12, (pairs, 2)))


@dataclass(frozen=True)
class Spike(_Span):
    """The head moves, and the optodes rock and return."""

    duration_s: float = 2.0
    seed: int = 0
    density: float = 0.08
    """The typical size, in optical density."""

    def distort(self, scene: Scene) -> Array:
        rng = generator("spike", self.seed)
        phase = np.pi * scene.since_s / self.duration_s
        course = np.sin(phase) ** 2 * np.cos(rng.uniform(0, 4) * (phase - np.pi / 2))
        return scene.absorb(course, _jolt(rng, scene.head, self.density))


@dataclass(frozen=True)
class Shift(_Span):
    """The optodes slip to a new baseline. Given a duration, they settle back over it."""

    seed: int = 0
    density: float = 0.05
    """The typical size, in optical density."""

    def distort(self, scene: Scene) -> Array:
        rng = generator("shift", self.seed)
        slip = np.minimum(scene.since_s / rng.uniform(0.2, 1.0), 1)
        course = slip * (1 - scene.since_s / self.duration_s) ** 2
        return scene.absorb(course, _jolt(rng, scene.head, self.density))


def _in_layers(rng: np.random.Generator, head: Head, scalp: float, cortex: float) -> Array:
    """(pair, 1): how much of a change in each layer a pair sees, a little unevenly."""
    pairs, optodes = head.touches.shape
    in_scalp = head.scalp @ rng.lognormal(0, 0.2, optodes)
    return (scalp * in_scalp + cortex * head.cortex * rng.lognormal(0, 0.2, pairs))[:, None]


@dataclass(frozen=True)
class Vasopressor(_Span):
    """A bolus of phenylephrine: HbO falls and HbR rises, as in pain, but by uM and for minutes."""

    duration_s: float = 1200.0
    seed: int = 0

    def distort(self, scene: Scene) -> Array:
        rng = generator("vasopressor", self.seed)
        # Saturation falls by 7-19% of itself, mostly in the skin, whose HbO is some 35 uM.
        fall_um = 35 * rng.uniform(0.07, 0.19)
        layers = _in_layers(rng, scene.head, fall_um, fall_um * rng.uniform(0.05, 0.35))
        density = scene.head.density(layers * [-1, rng.uniform(0.2, 0.7)])
        arrived_s = scene.since_s - rng.uniform(5, 20)
        return scene.absorb(bump(arrived_s, rng.uniform(45, 120), rng.uniform(1.3, 2.5)), density)


@dataclass(frozen=True)
class Dye(_Span):
    """A bolus of indocyanine green, which absorbs most near 800 nm and clears in 14-28 min."""

    duration_s: float = 3600.0
    seed: int = 0

    def distort(self, scene: Scene) -> Array:
        rng, head = generator("dye", self.seed), scene.head
        beyond_nm = np.subtract(head.probe.wavelengths_nm, 800)
        colour = np.exp(-0.5 * (beyond_nm / np.where(beyond_nm < 0, 55, 28)) ** 2)
        per_mm = around(rng, 0.008, 0.5) * _in_layers(rng, head, 1, rng.uniform(0.3, 0.7))
        arrived_s = np.maximum(scene.since_s - rng.uniform(5, 20), 0)
        rise_s, clear_s = rng.uniform(5, 12), 60 * rng.uniform(14, 28)
        mixed = (1 - np.exp(-((arrived_s / rise_s) ** 2))) * np.exp(-4 * arrived_s / clear_s)
        first_pass = rng.uniform(0.3, 1.2) * bump(arrived_s, rise_s, 4)
        return scene.absorb(mixed + first_pass, per_mm * head.distances_mm[:, None] * colour)


@dataclass(frozen=True)
class Tilt(_Span):
    """The table tilts, head up or down, and blood leaves or fills the head. Sizes are assumed."""

    seed: int = 0

    def distort(self, scene: Scene) -> Array:
        rng = generator("tilt", self.seed)
        rise_um = rng.choice([-1, 1]) * rng.uniform(1.5, 6)
        layers = _in_layers(rng, scene.head, rise_um, rise_um * rng.uniform(0.1, 0.5))
        density = scene.head.density(layers * [1, rng.uniform(-0.2, 0.6)])
        tilted_s = np.minimum(scene.since_s, self.duration_s - scene.since_s)
        return scene.absorb(1 - np.exp(-((tilted_s / rng.uniform(8, 30)) ** 2)), density)


def _select(probe: Probe, where: str) -> NDArray[np.bool_]:
    names = [
        {"ALL", "SHORT" if p.is_short else "LONG", f"S{p.source}", f"D{p.detector}", p.name}
        for p in probe.pairs
    ]
    wanted = {word.strip() for word in where.upper().split(",")}
    if unknown := wanted.difference(*names):
        pairs = ", ".join(pair.name for pair in probe.pairs)
        raise InputError(f"The probe has no {', '.join(sorted(unknown))}. Its pairs are {pairs}.")
    return np.array([bool(wanted & own) for own in names])


@dataclass(eq=False)
class _Scheduled:
    fault: Distortion
    pairs: NDArray[np.bool_]
    first: Array | None = None


class Injector:
    """Applies faults to consecutive chunks. The result does not depend on the chunks' size."""

    def __init__(self, info: SignalInfo, faults: Iterable[Fault] = ()) -> None:
        self._head, self._quantity = Head(info.probe), info.quantity
        self._scheduled: list[_Scheduled] = []
        self._gaps: list[Gap] = []
        for fault in faults:
            self.add(fault)

    def add(self, fault: Fault) -> None:
        """Schedule one more. Where faults overlap, the later added acts on the earlier's result."""
        if isinstance(fault, Gap):
            self._gaps.append(fault)
        else:
            self._scheduled.append(_Scheduled(fault, _select(self._head.probe, fault.where)))

    def apply(self, chunk: Chunk) -> Chunk:
        """A faulty copy of the chunk, which is empty if it lies in a gap."""
        time_s, values = chunk.time_s, chunk.values.copy()
        for entry in self._scheduled:
            part = _during(entry.fault, time_s)
            if part.start < part.stop:
                light = self._to_light(values[part].astype(float))
                if entry.first is None:
                    entry.first = light[0].copy()
                scene = Scene(time_s[part] - entry.fault.onset_s, light, entry.first, self._head)
                light[:] = entry.fault.distort(scene)
                np.copyto(values[part], self._from_light(light), where=entry.pairs[:, None])
        kept = np.ones(len(time_s), bool)
        for gap in self._gaps:
            kept[_during(gap, time_s)] = False
        now_s = time_s.max(initial=-math.inf)
        self._scheduled = [entry for entry in self._scheduled if _end_s(entry.fault) > now_s]
        self._gaps = [gap for gap in self._gaps if _end_s(gap) > now_s]
        stamp_s = None if chunk.stamp_s is None else chunk.stamp_s[kept]
        return Chunk(time_s[kept], values[kept], stamp_s)

    def _to_light(self, values: Array) -> Array:
        if self._quantity is Quantity.HAEMOGLOBIN:
            values = self._head.density(values)
        return values if self._quantity is Quantity.INTENSITY else np.exp(-values)

    def _from_light(self, light: Array) -> Array:
        if self._quantity is Quantity.INTENSITY:
            return light
        density = -np.log(np.where(light > 0, light, np.nan))
        if self._quantity is Quantity.HAEMOGLOBIN:
            return self._head.haemoglobin_um(density)
        return density


def _end_s(fault: Fault) -> float:
    return fault.onset_s + fault.duration_s


def _during(fault: Fault, time_s: Times) -> slice:
    return slice(*time_s.searchsorted([fault.onset_s, _end_s(fault)]))


def with_faults(recording: Recording, faults: Iterable[Fault]) -> Recording:
    """A copy of any recording, real or simulated, with faults. The copy counts as simulated."""
    chunk = Injector(recording.info, faults).apply(Chunk(recording.time_s, recording.values))
    info = replace(recording.info, simulated=True)
    return replace(recording, info=info, time_s=chunk.time_s, values=chunk.values)
