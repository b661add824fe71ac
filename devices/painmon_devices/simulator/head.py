"""A probe on a head: which scalp and cortex each pair sees, and what that does to its light."""

import numpy as np
from numpy.typing import NDArray

from painmon_devices.extinction import SHORTEST_MM, absorbance_matrix
from painmon_devices.probe import Probe

Array = NDArray[np.float64]

FOREHEAD_DEPTH_MM = 30.0


class Head:
    """The geometry that the background, the responses and the faults share.

    Concentrations are apparent ones: what Beer-Lambert gives back from a pair's light.
    """

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.optodes_mm = np.array([*probe.sources_mm.values(), *probe.detectors_mm.values()])
        self.midpoints_mm = np.array([pair.midpoint_mm for pair in probe.pairs])
        self.distances_mm = np.array([max(pair.distance_mm, SHORTEST_MM) for pair in probe.pairs])
        at_source = np.equal.outer([pair.source for pair in probe.pairs], list(probe.sources_mm))
        at_detector = np.equal.outer([p.detector for p in probe.pairs], list(probe.detectors_mm))
        self.touches = np.hstack([at_source, at_detector], dtype=float)
        """(pair, optode): 1 at a pair's source and detector."""
        self.cortex = np.array([not pair.is_short for pair in probe.pairs], float)
        """(pair,): 1 where the light reaches the cortex."""
        self.scalp = self.touches / 2 * (1 - 0.35 * self.cortex[:, None])
        """(pair, optode): light crosses the scalp where it enters and where it leaves."""
        self._absorbance = absorbance_matrix(probe.wavelengths_nm, 1.0)
        # In full, as numpy is slow to broadcast along a last axis of length 2.
        self._paths_mm = np.column_stack([self.distances_mm] * 2)

    @property
    def forehead_mm(self) -> Array:
        """The middle of the probe's front row, which is the one at the greatest y."""
        x, y, _ = self.midpoints_mm.T
        front = self.midpoints_mm[y >= y.max() - FOREHEAD_DEPTH_MM].mean(axis=0)
        return np.array([(x.min() + x.max()) / 2, *front[1:]])

    def density(self, haemoglobin_um: Array) -> Array:
        """Optical density (..., pair, wavelength) of haemoglobin (..., pair, HbO then HbR)."""
        per_mm = haemoglobin_um.reshape(-1, 2) @ self._absorbance.T
        return np.asarray(per_mm.reshape(haemoglobin_um.shape) * self._paths_mm)

    def haemoglobin_um(self, density: Array) -> Array:
        """The inverse of `density`."""
        per_mm = density / self._paths_mm
        return np.asarray(per_mm @ np.linalg.inv(self._absorbance).T)


def smooth_field(places_mm: Array, reach_mm: float) -> Array:
    """(place, place) mixing that turns unit white noise into a Matern 3/2 field of unit SD."""
    apart = np.linalg.norm(places_mm[:, None] - places_mm, axis=-1) / reach_mm
    jitter = 1e-6 * np.eye(len(places_mm))  # Two pairs may share a midpoint.
    return np.asarray(np.linalg.cholesky((1 + apart) * np.exp(-apart) + jitter))
