"""HBLR as its equations are written, window by window: the oracle and the speed baseline."""

import numpy as np
from scipy import stats
from scipy.special import digamma, expit, gammaln


def lam(xi):
    return np.tanh(xi / 2) / (4 * xi) if xi else 1 / 8


def equation_8(theta, gamma, membership, x):
    """The chance that one window is painful."""
    clusters = zip(membership, theta, gamma, strict=True)
    return sum(m * expit(t @ x / np.sqrt(1 + np.pi / 8 * x @ g @ x)) for m, t, g in clusters)


class PlainHblr:
    def __init__(self, x, y, patient, weight, phi, variance, mean=0.0, tau10=0.01, tau20=0.1):
        self.windows = list(zip(x, y, patient, weight, strict=True))
        self.phi = phi.copy()
        self.clusters = range(phi.shape[1])
        self.mu = np.full(x.shape[1], mean)
        self.sigma_inverse = np.diag(1 / np.full(x.shape[1], variance))
        self.tau10, self.tau20 = tau10, tau20
        self.concentration = 1.0
        self.xi = np.zeros(len(x))

    def round(self):
        self.update_weights()
        self.update_xi()
        self.update_sticks()
        self.update_phi()
        return self.bound()

    def update_weights(self):
        self.theta, self.gamma = [], []
        for k in self.clusters:
            precision, target = self.sigma_inverse.copy(), self.sigma_inverse @ self.mu
            for (x, y, m, w), xi in zip(self.windows, self.xi, strict=True):
                precision += 2 * self.phi[m, k] * w * lam(xi) * np.outer(x, x)
                target += self.phi[m, k] * w * (y - 0.5) * x
            self.gamma.append(np.linalg.inv(precision))
            self.theta.append(self.gamma[k] @ target)

    def update_xi(self):
        moments = [g + np.outer(t, t) for t, g in zip(self.theta, self.gamma, strict=True)]
        self.q = np.array([[x @ moment @ x for moment in moments] for x, *_ in self.windows])
        self.xi = [np.sqrt(self.phi[m] @ self.q[n]) for n, (_, _, m, _) in enumerate(self.windows)]

    def update_sticks(self):
        sticks = self.clusters[:-1]
        self.a = np.array([1 + self.phi[:, k].sum() for k in sticks])
        self.b = np.array([self.concentration + self.phi[:, k + 1 :].sum() for k in sticks])
        self.log_left = digamma(self.b) - digamma(self.a + self.b)
        log_taken = [*(digamma(self.a) - digamma(self.a + self.b)), 0]
        self.log_pi = np.array([log_taken[k] + self.log_left[:k].sum() for k in self.clusters])
        self.tau1, self.tau2 = self.tau10 + len(sticks), self.tau20 - self.log_left.sum()
        self.concentration = self.tau1 / self.tau2

    def update_phi(self):
        log_phi = np.tile(self.log_pi, (len(self.phi), 1))
        for (x, y, m, w), xi, q in zip(self.windows, self.xi, self.q, strict=True):
            for k in self.clusters:
                log_phi[m, k] += w * ((y - 0.5) * (self.theta[k] @ x) - lam(xi) * q[k])
        phi = np.exp(log_phi - log_phi.max(1, keepdims=True))
        self.phi = phi / phi.sum(1, keepdims=True)

    def bound(self):
        """The expected log joint density plus the entropies, term by term."""
        total = 0.0
        for (x, y, m, w), xi, q in zip(self.windows, self.xi, self.q, strict=True):
            constant = -np.logaddexp(0, -xi) - xi / 2 + lam(xi) * xi**2
            for k in self.clusters:
                fit = (y - 0.5) * (self.theta[k] @ x) - lam(xi) * q[k]
                total += self.phi[m, k] * w * (constant + fit)
        for theta, gamma in zip(self.theta, self.gamma, strict=True):
            offset = theta - self.mu
            total += np.linalg.slogdet(self.sigma_inverse / (2 * np.pi))[1] / 2
            total -= (offset @ self.sigma_inverse @ offset + np.sum(self.sigma_inverse * gamma)) / 2
            total += np.linalg.slogdet(2 * np.pi * np.e * gamma)[1] / 2
        total += (self.phi @ self.log_pi).sum() + stats.entropy(self.phi, axis=1).sum()
        log_alpha = digamma(self.tau1) - np.log(self.tau2)
        total += (log_alpha + (self.concentration - 1) * self.log_left).sum()
        total += stats.beta.entropy(self.a, self.b).sum()
        total += self.tau10 * np.log(self.tau20) - gammaln(self.tau10)
        total += (self.tau10 - 1) * log_alpha - self.tau20 * self.concentration
        return total + stats.gamma.entropy(self.tau1, scale=1 / self.tau2)
