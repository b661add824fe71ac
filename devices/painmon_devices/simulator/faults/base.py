"""What every fault is given, and what it must provide."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from painmon_devices.recording import Times
from painmon_devices.simulator.head import Array, Head


@dataclass(frozen=True, eq=False)
class Segment:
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


@dataclass(frozen=True)
class Distortion(ABC):
    """A fault that changes the light, and when and where it acts."""

    onset_s: float
    duration_s: float = math.inf
    where: str = "all"

    @abstractmethod
    def distort(self, segment: Segment) -> Array | float:
        """The faulty light of every pair. Only those in `where` take it."""


@dataclass(frozen=True)
class Gap:
    """No samples arrive."""

    onset_s: float
    duration_s: float


Fault = Distortion | Gap
