"""A first guess at HBLR's clusters, from how each patient disagrees with the pooled model."""

import numpy as np

from painmon_models.hblr import Floats, Posterior, predict
from painmon_models.hblr_ascent import Windows

RESTARTS = 8
LLOYD_ROUNDS = 10


def spectral_start(
    windows: Windows, pooled: Posterior, clusters: int, rng: np.random.Generator
) -> Floats:
    """Memberships (M, K): k-means on the leading components of the patients' gradients."""
    chance = predict(pooled.theta, pooled.gamma, pooled.shares, windows.x)
    residual = windows.weight * (windows.y - chance)
    gradient = np.array([residual[own] @ windows.x[own] for own in windows.rows])
    left, size, _ = np.linalg.svd(gradient @ np.linalg.cholesky(pooled.gamma[0]), False)
    phi = _k_means((left * size)[:, : clusters - 1], clusters, rng)
    # The stick-breaking prior favours large clusters first.
    return phi[:, np.argsort(-phi.sum(0), kind="stable")]


def _k_means(points: Floats, groups: int, rng: np.random.Generator) -> Floats:
    """One-hot groups, (points, groups), from the best of several random starts run at once."""
    centres = points[[np.resize(rng.permutation(len(points)), groups) for _ in range(RESTARTS)]]
    for _ in range(LLOYD_ROUNDS):
        distance = ((points[:, None] - centres[:, None]) ** 2).sum(-1)
        member = np.eye(groups)[distance.argmin(-1)]
        centres = member.mT @ points / np.maximum(member.sum(1), 1)[..., None]
    best: Floats = member[distance.min(-1).sum(-1).argmin()]
    return best
