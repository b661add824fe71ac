"""Applying faults to light."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from painmon_devices.errors import InputError
from painmon_devices.probe import Probe
from painmon_devices.recording import Chunk, Quantity, Recording, SignalInfo, Times
from painmon_devices.simulator.faults.base import Distortion, Fault, Gap, Segment
from painmon_devices.simulator.head import Array, Head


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
        if not (self._scheduled or self._gaps):
            return Chunk(time_s, values, chunk.stamp_s)
        for entry in self._scheduled:
            part = _during(entry.fault, time_s)
            if part.start < part.stop:
                light = self._to_light(values[part].astype(float))
                if entry.first is None:
                    entry.first = light[0].copy()
                segment = Segment(
                    time_s[part] - entry.fault.onset_s, light, entry.first, self._head
                )
                light[:] = entry.fault.distort(segment)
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
