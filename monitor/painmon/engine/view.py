"""The signal behind the latest reading, for people to look at."""

from dataclasses import dataclass

from painmon.pipeline.arrays import Floats
from painmon.pipeline.frontend.fault import Fault
from painmon.pipeline.morlet import FREQUENCIES_HZ
from painmon.pipeline.scalogram import scalogram


@dataclass(frozen=True, eq=False)
class EngineView:
    """Each tuple has an entry per pair of the montage."""

    coupling: tuple[float, ...]
    """The correlation between wavelengths in the pulse band. NaN where no pulse can be seen."""
    pulse: tuple[float, ...]
    """The share of pulse-band power at the heart rate: noise gives 0.2, a good pulse over 0.6."""
    grade: tuple[float, ...]
    """0 for a dead pair, else 0.1 to 1."""
    fault: tuple[Fault, ...]
    clean_s: int
    baseline_needed_s: int
    haemoglobin_um: Floats
    """The last 20 s at 2 Hz: (time, pair, HbO or HbR)."""

    @property
    def frequencies_hz(self) -> Floats:
        return FREQUENCIES_HZ

    def scalogram(self, pair: int) -> Floats:
        """|T| of a pair's HbO: (frequency, time)."""
        return scalogram(self.haemoglobin_um[:, pair, 0])
