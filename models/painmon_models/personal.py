"""One patient's response: whether there is one, and what weights detect it.

Windows are given as g, their whitened components: standard normal without a response, and of mean
L'b with one, where b is the response as a multiple of each component and L L' is the information.
The prior for b is the Dirichlet process's base measure,

    b = a (e0 + d),    d[1:] ~ N(0, I),    |a| log-uniform, of either sign

so a patient may respond at any size, even the other way, with the cohort's variety of shapes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from painmon_models.arrays import Floats
from painmon_models.hblr.prediction import predict
from painmon_models.hblr.selection import Examples, log_loss, logit
from painmon_models.model import Classifier

OWN = -2
"""The feature that is the matched filter for the patient's own response."""

_SIZES = np.geomspace(0.4, 20, 18)  # of a response, in standard deviations of one window's noise
_SAME_SIGN = 0.8
_TRIAL_SPREAD = 0.35  # of a patient's trials, as a share of their mean response
_DECIDING_Z = 2.0  # where the likelihood ratio, which is a parabola, is matched by a line
_NEW_CLUSTER = 0.8  # the prior chance that none of the cohort's clusters fits
_PRIOR_WINDOWS = 20
_DRAWS = 4000


class Response(NamedTuple):
    """The posterior of a patient's response, in g."""

    mean: Floats
    size_variance: float


class ResponsePrior:
    def __init__(self, root: Floats) -> None:
        sizes = np.concatenate([_SIZES, -_SIZES]) / root[0, 0]
        self._log_weight = np.log(
            np.repeat([_SAME_SIGN, 1 - _SAME_SIGN], len(_SIZES)) / len(_SIZES)
        )
        self._cohort = root[0]
        self._mean = sizes[:, None] * root[0]
        self._covariance = sizes[:, None, None] ** 2 * (root[1:].T @ root[1:])

    def log_odds(self, means: Floats, trials: int) -> Floats:
        """The log Bayes factor for a response, for each row of means over `trials` windows."""
        evidence = np.logaddexp.reduce(self._log_joint(means, trials)[0], axis=0)
        return np.asarray(evidence + trials * (means**2).sum(1) / 2)

    def log_odds_of_new(self, trials: Floats) -> float:
        """The log Bayes factor for a response of the patient's own, against the cohort's."""
        mean = trials.mean(0, keepdims=True)
        new = np.logaddexp.reduce(self._log_joint(mean, len(trials))[0][:, 0])
        cohort = _log_density(mean, len(trials), self._cohort[None], np.zeros(()))[0]
        return float(new - cohort[0, 0])

    def update(self, trials: Floats) -> Response:
        mean = trials.mean(0)
        log_joint, precision = self._log_joint(mean[None], len(trials))
        weight = np.exp(log_joint[:, 0] - np.logaddexp.reduce(log_joint[:, 0]))
        gain = self._covariance @ precision
        each = self._mean + np.einsum("aij,aj->ai", gain, mean - self._mean)
        estimate = weight @ each
        along = estimate / np.linalg.norm(estimate)
        within = along @ (self._covariance - gain @ self._covariance) @ along
        return Response(estimate, float(weight @ (within + ((each - estimate) @ along) ** 2)))

    def _log_joint(self, means: Floats, trials: int) -> tuple[Floats, Floats]:
        density, precision = _log_density(means, trials, self._mean, self._covariance)
        return self._log_weight[:, None] + density, precision


def _log_density(
    means: Floats, trials: int, centre: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """Of (draw, component) trial means, for each response N(centre, spread); and its precision."""
    varying = _TRIAL_SPREAD**2 * centre[:, :, None] * centre[:, None]
    covariance = spread + (np.eye(means.shape[1]) + varying) / trials
    precision, residual = np.linalg.inv(covariance), means - centre[:, None]
    volume = np.linalg.slogdet(covariance).logabsdet[:, None]
    return -(volume + np.vecdot(residual @ precision, residual)) / 2, np.asarray(precision, float)


def p_value(
    prior: ResponsePrior, trials: Floats, rests: Sequence[Floats], rng: np.random.Generator
) -> float:
    """The chance of evidence as strong as the trials', if stimuli made no difference.

    Each of `rests` is a set of no-stimulus windows that do not overlap. With no response, trials
    are exchangeable with those windows and as likely to have either sign, so the test is exact.
    """
    each, null = _DRAWS // len(rests), []
    for rest in rests:
        pool = np.concatenate([trials, rest])
        drawn = rng.random((each, len(pool))).argsort(1)[:, : len(trials)]
        null.append((pool[drawn] * rng.choice([-1, 1], drawn.shape)[..., None]).mean(1))
    odds = prior.log_odds(np.vstack([trials.mean(0), *null]), len(trials))
    return float(np.mean(odds >= odds[0] - 1e-9))


def personalise(
    cohort: Classifier, examples: Examples, prior: ResponsePrior, pain_prior: float
) -> tuple[Classifier, Response]:
    """Add a last cluster that is the patient's own, and find their membership of every cluster.

    The new cluster's share is the chance that their trials come from a fresh draw of the base
    measure and not from the cohort's response. The rest goes by each cluster's likelihood.
    """
    features, painful, weight = examples
    trials = features[painful, :OWN]
    response = prior.update(trials)
    own = 1 / (1 + math.exp(-np.clip(prior.log_odds_of_new(trials) + logit(_NEW_CLUSTER), -50, 50)))

    log_joint = np.log(cohort.membership + 1e-300)
    for cluster, one in enumerate(_each(len(log_joint))):
        chance = predict(cohort.model_copy(update={"membership": one}), features)[:, 0]
        log_joint[cluster] -= (
            log_loss(chance, painful, weight, pain_prior) * len(trials) / pain_prior
        )
    shares = np.exp(log_joint - np.logaddexp.reduce(log_joint))
    # Innocuous stimuli, and noise that the whitening missed, widen the windows without pain.
    quiet = features[~painful, :OWN] @ response.mean / np.linalg.norm(response.mean)
    power = (weight[~painful] @ quiet**2 + _PRIOR_WINDOWS) / (
        weight[~painful].sum() + _PRIOR_WINDOWS
    )
    theta, gamma = _own_weights(
        response, math.sqrt(max(power, 1)), cohort.theta.shape[1], pain_prior
    )
    classifier = Classifier(
        mean=cohort.mean,
        scale=cohort.scale,
        theta=np.vstack([cohort.theta, theta]),
        gamma=np.vstack([cohort.gamma, gamma[None]]),
        membership=np.append(shares * (1 - own), own),
    )
    return classifier, response


def chance_at(classifier: Classifier, response: Response, z: float) -> float:
    """What a personalised classifier reads when the patient's own matched filter gives `z`."""
    features = classifier.mean.copy()
    features[:OWN], features[OWN] = z * response.mean / np.linalg.norm(response.mean), z
    return float(predict(classifier, features[None])[0, 0])


def _each(clusters: int) -> Floats:
    memberships = np.eye(clusters)
    memberships.flags.writeable = False  # as every model's are, so that numba compiles only once
    return memberships


def _own_weights(
    response: Response, noise: float, columns: int, pain_prior: float
) -> tuple[Floats, Floats]:
    """Weights that tell N(size, 1 + (spread size)^2) from N(0, 1) in z / noise, and their
    covariance."""
    size, z = float(np.linalg.norm(response.mean)) / noise, _DECIDING_Z
    variance = 1 + (_TRIAL_SPREAD * size) ** 2
    slope = z - (z - size) / variance
    log_ratio = (z**2 - (z - size) ** 2 / variance - math.log(variance)) / 2
    theta, change = np.zeros((2, columns))
    theta[[OWN - 1, -1]] = slope / noise, log_ratio - slope * z + logit(pain_prior)
    change[[OWN - 1, -1]] = 1 / variance / noise, -size / variance
    return theta, response.size_variance / noise**2 * np.outer(change, change)
