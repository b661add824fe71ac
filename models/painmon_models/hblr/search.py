"""The search for HBLR's highest bound: where to start, and how to climb in few rounds.

Every short cut is kept only if it raises the bound, and all leave the plain updates' fixed points
where they are.
"""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.special import softmax

from painmon_models.arrays import Floats
from painmon_models.hblr.updates import State, Tangent

MAX_ROUNDS = 1000
MAX_STRIDE = 16
"""The most times over that a round repeats its change to ln phi."""
RESTARTS = 8

Climb = tuple[State, list[float]]


def search(tangent: Tangent, patients: int, clusters: int, tolerance: float, seed: int) -> Climb:
    """The better end of a uniform and a spectral start, and the bound after each of its rounds."""
    pooled, bounds = climb(tangent, np.ones((patients, 1)), tolerance)
    if clusters == 1:
        return pooled, bounds
    # Both starts take their xi from the pooled model, which is where that climb left the tangent.
    gradients = tangent.gradients(pooled.theta[0]) @ np.linalg.cholesky(pooled.gamma[0])
    spectral = climb(tangent, _spectral(gradients, clusters, seed), tolerance)
    tangent.move_to(pooled)
    uniform = climb(tangent, np.full((patients, clusters), 1 / clusters), tolerance)
    return max(spectral, uniform, key=lambda result: result[0].bound)


def climb(tangent: Tangent, phi: Floats, tolerance: float) -> Climb:
    """Ascend from memberships `phi` until no step gains `tolerance` of the bound's size."""
    state = tangent.update(phi)
    bounds = [state.bound]
    stride = 1
    while len(bounds) < MAX_ROUNDS:
        tangent.move_to(state)
        scores = tangent.scores(state)
        phi = softmax(scores, axis=1)
        # Nearly equal clusters part by a little each round, so stride on while that pays.
        change = np.log((phi + 1e-9) / (state.phi + 1e-9))
        ahead = softmax(scores + (stride - 1) * change, axis=1)
        step = tangent.update(ahead, newton=True)
        stride = min(2 * stride, MAX_STRIDE)
        if step.bound < state.bound:
            step, stride = tangent.update(phi), 1
        enough = state.bound + tolerance * abs(state.bound)
        if step.bound <= enough:
            moves = (tangent.update(move) for move in _regroupings(phi, scores))
            step, stride = next((move for move in moves if move.bound > enough), step), 1
        state = step
        bounds.append(state.bound)
        if state.bound <= enough:
            break
    return state, bounds


def _regroupings(phi: Floats, scores: Floats) -> Iterator[Floats]:
    """Moves that updating one patient at a time cannot make: merging clusters, and sorting them."""
    occupied = np.flatnonzero(phi.sum(0) > 0.5)
    if len(occupied) > 1:
        # What cluster i's patients would lose under cluster j's weights.
        fit = phi[:, occupied].T @ scores[:, occupied]
        loss = np.diag(fit)[:, None] - fit
        np.fill_diagonal(loss, np.inf)
        source, sink = occupied[list(divmod(loss.argmin(), len(loss)))]
        merged = phi.copy()
        merged[:, sink] += merged[:, source]
        merged[:, source] = 0
        yield _largest_first(merged)
    if np.any(np.diff(phi.sum(0)) > 0.5):
        yield _largest_first(phi)


def _largest_first(phi: Floats) -> Floats:
    """The order of clusters that the stick-breaking prior favours."""
    return phi[:, np.argsort(-phi.sum(0), kind="stable")]


def _spectral(gradients: Floats, clusters: int, seed: int) -> Floats:
    """Group patients by how they pull on the pooled model: k-means on the leading components."""
    left, size, _ = np.linalg.svd(gradients, full_matrices=False)
    points = (left * size)[:, : clusters - 1]
    groups = min(clusters, len(np.unique(points, axis=0)))
    # scikit-learn's takes longer to import, and to start its threads, than the whole fit takes.
    centres, _ = kmeans(points, groups, iter=RESTARTS, rng=seed)
    return _largest_first(np.eye(clusters)[vq(points, centres)[0]])
