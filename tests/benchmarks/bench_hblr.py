"""CPU time of HBLR's fit beside a plain loop over the same updates, and of scoring detection."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from painmon_models.hblr import fitting as hblr
from painmon_models.metrics import detection as metrics
from tests.models.plain_hblr import PlainHblr
from tests.models.planted import planted, rare_events

TOLERANCE = 1e-5


def timed(repeats, function, *arguments, **options):
    """The least CPU time in seconds, and the result."""
    times_s = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*arguments, **options)
        times_s.append(time.process_time() - start)
    return min(times_s), result


def plain_fit(x, y, patient, group):
    """Two starts, as the real fit has. The second is the planted truth, which costs nothing."""
    ends = []
    for phi in (np.full((len(group), 4), 1 / 4), np.eye(4)[group]):
        plain = PlainHblr(x, y, patient, np.ones(len(y)), phi, variance=1.0)
        last, bound = -np.inf, plain.round()
        while bound - last > TOLERANCE * abs(bound):
            last, bound = bound, plain.round()
        ends.append(bound)
    return max(ends)


def main():
    settings = {"clusters": 4, "prior_variance": 1.0, "tolerance": TOLERANCE}
    for groups in (1, 2, 4):
        x, y, patient, group = planted(43, 12, 81, groups)
        fast_s, fit = timed(5, hblr.fit, x, y, patient, **settings)
        plain_s, bound = timed(1, plain_fit, x, y, patient, group)
        print(
            f"43 patients x 12 windows x 81 columns, {groups} planted: "
            f"{fast_s * 1000:.0f} ms (bound {fit.bounds[-1]:.1f}), "
            f"plain loop {plain_s * 1000:.0f} ms (bound {bound:.1f}): "
            f"{plain_s / fast_s:.0f} times faster (target 20)"
        )
    for patients, columns in ((43, 10), (43, 40), (430, 10), (430, 40)):
        fast_s, _ = timed(1, hblr.fit, *rare_events(patients, 1500, columns), **settings)
        target = f"target {patients // 43} s"
        print(f"{patients} patients x 1500 windows x {columns} columns: {fast_s:.2f} s ({target})")

    rng = np.random.default_rng(0)
    time_s, onsets_s = np.arange(1.0, 1801), np.arange(200.0, 1800, 150)
    for patients in (43, 430):
        readings = rng.random((patients, len(time_s)))
        runs = [[metrics.Trace(time_s, own, onsets_s, onsets_s + 70, 180)] for own in readings]
        score_s, _ = timed(1, metrics.score_detection, runs, threshold=0.5)
        target = f"target {patients // 43} s"
        print(f"Scoring {patients} patients x 30 min, 1000 resamples: {score_s:.2f} s ({target})")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
