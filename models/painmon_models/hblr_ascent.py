"""Coordinate ascent on HBLR's variational bound, from one start.

With the Jaakkola-Jordan bound, lam(xi) = tanh(xi/2) / (4 xi), and window weights w, the updates
see patient m's windows only through

    pull_m = sum_n w (y - 1/2) x          scatter_m = 2 sum_n w lam(xi_mn) x x'

so a round costs O(n d^2) however many clusters there are:

    Gamma_k   = inv(inv(Sigma) + sum_m phi_mk scatter_m)
    theta_k   = Gamma_k (inv(Sigma) mu + sum_m phi_mk pull_m)
    A_k       = Gamma_k + theta_k theta_k'
    ln phi_mk = theta_k' pull_m - <A_k, scatter_m> / 2 + E ln pi_k + const
    xi_mn^2   = x' (sum_k phi_mk A_k) x
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, digamma, entr, gammaln, softmax

from painmon_models.errors import ModelError
from painmon_models.hblr import Floats, Posterior

MAX_ROUNDS = 2000


@dataclass(frozen=True)
class Prior:
    """N(mean, diag(variance)) on each cluster's weights; Gamma(tau10, tau20) on alpha."""

    mean: Floats
    variance: Floats
    tau10: float
    tau20: float


@dataclass(frozen=True)
class Windows:
    """The training windows, in order of patient."""

    x: Floats
    y: Floats
    weight: Floats
    rows: list[slice]
    pull: Floats

    @classmethod
    def group(
        cls, x: ArrayLike, y: ArrayLike, patient: ArrayLike, weight: ArrayLike | None
    ) -> Self:
        """Check the windows and sort them by patient."""
        x, y, patient = np.asarray(x, float), np.asarray(y, float), np.asarray(patient)
        weight = np.ones_like(y) if weight is None else np.asarray(weight, float)
        if x.ndim != 2 or not x.size or not y.shape == patient.shape == weight.shape == x.shape[:1]:
            raise ModelError("Fitting needs windows, each with one label, patient and weight.")
        if not (np.isfinite(x).all() and np.isfinite(weight).all() and weight.min() >= 0):
            raise ModelError("Features must be finite, and weights finite and not negative.")
        if not np.isin(y, (0, 1)).all() or patient.dtype.kind not in "iu" or patient.min() < 0:
            raise ModelError("Labels must be 0 or 1, and patients numbered from 0.")
        order = np.argsort(patient, kind="stable")
        x, y, weight = x[order], y[order], weight[order]
        rows = [slice(*ends) for ends in pairwise([0, *np.bincount(patient).cumsum().tolist()])]
        signed = weight * (y - 0.5)
        return cls(x, y, weight, rows, np.array([signed[own] @ x[own] for own in rows]))

    def scatter(self, factor: Floats) -> Floats:
        """Each patient's sum of w factor x x', (M, d, d)."""
        scale = (self.weight * factor)[:, None]
        out = np.empty((len(self.rows), self.x.shape[1], self.x.shape[1]))
        for own, total in zip(self.rows, out, strict=True):
            np.dot(self.x[own].T, self.x[own] * scale[own], out=total)
        return out

    def quadratic(self, matrices: Floats) -> Floats:
        """Each window's x' A x, (n,), where A is its patient's matrix."""
        pairs = zip(self.rows, matrices, strict=True)
        return np.concatenate([np.vecdot(self.x[own] @ a, self.x[own]) for own, a in pairs])


def ascend(
    windows: Windows, prior: Prior, phi: Floats, pooled: Posterior | None, tolerance: float
) -> Posterior:
    """Climb from the memberships `phi`, with xi from the `pooled` fit if there is one."""
    xi = np.ones(len(windows.y))
    concentration = 1.0
    bounds: list[float] = []
    for _ in range(MAX_ROUNDS):
        scatter = windows.scatter(np.tanh(xi / 2) / (2 * xi))
        gamma = np.linalg.inv(np.diag(1 / prior.variance) + np.tensordot(phi.T, scatter, 1))
        theta = np.einsum("kij,kj->ki", gamma, prior.mean / prior.variance + phi.T @ windows.pull)
        moment = gamma + theta[:, :, None] * theta[:, None, :]
        sticks = _sticks(phi.sum(0), concentration, prior)
        concentration = sticks.concentration
        linear = windows.pull @ theta.T + sticks.log_shares
        phi = softmax(linear - np.tensordot(scatter, moment, ((1, 2), (1, 2))) / 2, axis=1)
        xi = np.sqrt(windows.quadratic(np.tensordot(phi, moment, 1)) + 1e-30)
        spread = (np.diagonal(gamma, 0, 1, 2) + (theta - prior.mean) ** 2) / prior.variance
        divergence = (spread - 1 + np.log(prior.variance)).sum() - np.linalg.slogdet(gamma)[1].sum()
        bounds.append(
            (phi * linear + entr(phi)).sum()
            - windows.weight @ np.logaddexp(xi / 2, -xi / 2)
            - divergence / 2
            - sticks.divergence
        )
        if len(bounds) > 1 and bounds[-1] - bounds[-2] < tolerance * abs(bounds[-1]):
            break
    return Posterior(theta, gamma, phi, sticks.shares, concentration, np.array(bounds))


@dataclass(frozen=True)
class _Sticks:
    """E ln pi, E pi, E alpha, and the KL divergence of q(v) q(alpha) from their prior."""

    log_shares: Floats
    shares: Floats
    concentration: float
    divergence: float


def _sticks(sizes: Floats, concentration: float, prior: Prior) -> _Sticks:
    """Update v_k ~ Beta(a_k, b_k) from the clusters' sizes, then alpha ~ Gamma(tau1, tau2)."""
    a = 1 + sizes[:-1]
    b = concentration + np.cumsum(sizes[:0:-1])[::-1]
    log_taken, log_left = digamma(a) - digamma(a + b), digamma(b) - digamma(a + b)
    tau1, tau2 = prior.tau10 + len(a), prior.tau20 - log_left.sum()
    # With q(alpha) at its optimum, its terms reduce to the ratio of two Gamma normalisers.
    divergence = (
        ((a - 1) * log_taken + b * log_left - betaln(a, b)).sum()
        + (tau1 * np.log(tau2) - gammaln(tau1))
        - (prior.tau10 * np.log(prior.tau20) - gammaln(prior.tau10))
    )
    return _Sticks(
        np.append(log_taken, 0) + np.append(0, log_left.cumsum()),
        np.append(a / (a + b), 1) * np.append(1, (b / (a + b)).cumprod()),
        float(tau1 / tau2),
        float(divergence),
    )
