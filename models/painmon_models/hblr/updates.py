"""HBLR's variational updates, and the bound that they raise.

With the Jaakkola-Jordan bound, lam(xi) = tanh(xi/2) / (4 xi), and window weights w, the updates
see patient m's windows only through

    pull_m = sum_n w (y - 1/2) x          scatter_m = 2 sum_n w lam(xi_mn) x x'

so a round costs O(n d^2) however many clusters there are, and O(n d + M d^2) of memory:

    ln phi_mk = theta_k' pull_m - <A_k, scatter_m> / 2 + E ln pi_k + const
    Gamma_k   = inv(inv(Sigma) + sum_m phi_mk scatter_m)
    theta_k   = Gamma_k sum_m phi_mk pull_m
    A_k       = Gamma_k + theta_k theta_k'
    xi_mn^2   = x' (sum_k phi_mk A_k) x

With xi at that optimum, the bound is

    sum_mk phi_mk (theta_k' pull_m + E ln pi_k - ln phi_mk) - sum_mn w ln(2 cosh(xi_mn / 2))
    - KL(weights) - KL(sticks and concentration)
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.special import betaln, digamma, entr, gammaln, zeta

from painmon_models.arrays import Floats
from painmon_models.errors import ModelError

MAX_STICK_STEPS = 50


@dataclass(frozen=True)
class Prior:
    """N(0, diag(variance)) on each cluster's weights; Gamma(tau10, tau20) on alpha."""

    variance: Floats
    tau10: float
    tau20: float


@dataclass(frozen=True)
class Windows:
    """The training windows in order of patient, and the sums over each patient's `rows`."""

    x: Floats
    weight: Floats
    rows: list[slice]
    pull: Floats

    @classmethod
    def group(cls, x: Floats, y: Floats, patient: NDArray[np.integer], weight: Floats) -> Self:
        """Sort windows by patient."""
        order = np.argsort(patient, kind="stable")
        x, weight, signed = x[order], weight[order], (weight * (y - 0.5))[order]
        rows = [slice(*ends) for ends in pairwise([0, *np.bincount(patient).cumsum().tolist()])]
        return cls(x, weight, rows, np.array([signed[own] @ x[own] for own in rows]))

    def scatter(self, factor: Floats, out: Floats) -> None:
        """Write each patient's sum of w factor x x' to `out`, (M, d, d)."""
        scale = (self.weight * factor)[:, None]
        for own, total in zip(self.rows, out, strict=True):
            np.matmul(self.x[own].T, self.x[own] * scale[own], out=total)

    def linear(self, vectors: Floats) -> Floats:
        """Each window's x'v, (n,), where v is its patient's vector."""
        return np.concatenate([self.x[own] @ v for own, v in zip(self.rows, vectors, strict=True)])

    def xi(self, moments: Floats) -> Floats:
        """Each window's sqrt(x'Ax), (n,), where A is its patient's matrix."""
        pairs = zip(self.rows, moments, strict=True)
        squares = np.concatenate([np.vecdot(self.x[own] @ a, self.x[own]) for own, a in pairs])
        # The floor gives a window of zeros lam's limit of 1/8.
        return np.asarray(np.sqrt(np.maximum(squares, 1e-30)))


@dataclass(frozen=True)
class Sticks:
    """E ln pi, E pi, E alpha, and the KL divergence of q(v) q(alpha) from their prior."""

    log_shares: Floats
    shares: Floats
    concentration: float
    divergence: float

    @classmethod
    def of(cls, sizes: Floats, prior: Prior) -> Self:
        """The best v_k ~ Beta(a_k, b_k) and alpha ~ Gamma(tau1, tau2) for these cluster sizes."""
        a, later = 1 + sizes[:-1], np.cumsum(sizes[:0:-1])[::-1]
        tau1 = prior.tau10 + len(a)
        # Updating b and tau2 in turn takes hundreds of rounds once a cluster is empty. The update
        # of tau2 is concave in tau2, so Newton's method finds its fixed point from this far above.
        guess = (prior.tau20 + (digamma(a) - digamma(1)).sum()) * tau1 / prior.tau10
        for _ in range(MAX_STICK_STEPS):
            b = tau1 / guess + later
            log_left = digamma(b) - digamma(a + b)
            tau2 = prior.tau20 - log_left.sum()
            if guess - tau2 < 1e-10 * tau2:
                break
            slope = (zeta(2, b) - zeta(2, a + b)).sum() * tau1 / guess**2
            guess -= (guess - tau2) / (1 - slope)
        log_taken = digamma(a) - digamma(a + b)
        # With q(alpha) at its optimum, its terms reduce to the ratio of two Gamma normalisers.
        divergence = (
            ((a - 1) * log_taken + b * log_left - betaln(a, b)).sum()
            + (tau1 * np.log(tau2) - gammaln(tau1))
            - (prior.tau10 * np.log(prior.tau20) - gammaln(prior.tau10))
        )
        return cls(
            np.append(log_taken, 0) + np.append(0, log_left.cumsum()),
            np.append(a / (a + b), 1) * np.append(1, (b / (a + b)).cumprod()),
            float(tau1 / tau2),
            float(divergence),
        )


@dataclass(frozen=True)
class State:
    """The variational distribution, with xi at its optimum, and its bound in nats."""

    phi: Floats
    sticks: Sticks
    theta: Floats
    gamma: Floats
    moment: Floats
    xi: Floats
    bound: float


class Tangent:
    """The likelihood's quadratic bound, first at xi = 0, and the updates that follow from it.

    It is moved in place, because allocating the (M, d, d) sums takes longer than filling them.
    """

    def __init__(self, windows: Windows, prior: Prior) -> None:
        self._windows, self._prior = windows, prior
        patients, columns = windows.pull.shape
        self._scatter, self._excess = np.zeros((2, patients, columns, columns))
        self._excess_pull = np.zeros((patients, columns))
        windows.scatter(np.full(len(windows.x), 1 / 4), self._scatter)

    def move_to(self, state: State) -> None:
        """Touch the likelihood at the state's xi."""
        tanh = np.tanh(state.xi / 2)
        curvature = tanh / (2 * state.xi)
        self._windows.scatter(curvature, self._scatter)
        # With xi held still the bound curves more than it does when xi follows theta. The excess
        # is most of it for windows classified with confidence, so plain updates crawl there.
        theta = state.phi @ state.theta
        excess = (curvature - (1 - tanh**2) / 4) * (self._windows.linear(theta) / state.xi) ** 2
        self._windows.scatter(excess, self._excess)
        self._excess_pull = (self._excess @ theta[:, :, None])[:, :, 0]

    def gradients(self, theta: Floats) -> Floats:
        """The slope of each patient's likelihood bound at the weights `theta`, (M, d)."""
        return self._windows.pull - self._scatter @ theta

    def scores(self, state: State) -> Floats:
        """The update of ln phi, (M, K), up to a constant for each patient."""
        quadratic = np.tensordot(self._scatter, state.moment, ((1, 2), (1, 2)))
        return self._windows.pull @ state.theta.T - quadratic / 2 + state.sticks.log_shares

    def update(self, phi: Floats, *, newton: bool = False) -> State:
        """Update all else, given phi. Newton's step for theta is longer, and may overshoot."""
        windows, prior = self._windows, self._prior
        # Vanishing memberships would fill the matrices with subnormal numbers, which are slow.
        phi = np.where(phi > 1e-30, phi, 0)
        precision = np.diag(1 / prior.variance) + np.tensordot(phi.T, self._scatter, 1)
        target = phi.T @ windows.pull
        factors = [_cholesky(matrix) for matrix in precision]
        roots = np.array([lapack.dtrtri(factor, lower=True)[0] for factor in factors])
        gamma = roots.mT @ roots
        if newton:
            target -= phi.T**2 @ self._excess_pull
            precision -= np.tensordot(phi.T**2, self._excess, 1)
            factors = [_cholesky(matrix) for matrix in precision]
        theta = np.array(
            [lapack.dpotrs(*pair, lower=True)[0] for pair in zip(factors, target, strict=True)]
        )
        moment = gamma + theta[:, :, None] * theta[:, None, :]
        xi = windows.xi(np.tensordot(phi, moment, 1))
        sticks = Sticks.of(phi.sum(0), prior)
        spread = (np.diagonal(gamma, 0, 1, 2) + theta**2) / prior.variance
        shrinkage = np.diagonal(roots, 0, 1, 2) ** 2 / prior.variance
        bound = (
            (phi * (windows.pull @ theta.T + sticks.log_shares) + entr(phi)).sum()
            - windows.weight @ (xi / 2 + np.log1p(np.exp(-xi)))
            - (spread - 1 - np.log(shrinkage)).sum() / 2
            - sticks.divergence
        )
        return State(phi, sticks, theta, gamma, moment, xi, float(bound))


def _cholesky(matrix: Floats) -> Floats:
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        raise ModelError("The features are too large for the prior variance. Standardise them.")
    return np.asarray(factor)
