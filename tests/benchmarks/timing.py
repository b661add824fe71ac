"""Timing two or more ways of doing one job, side by side."""

import time
from statistics import median


def side_by_side(*jobs, rounds=15, round_s=0.1):
    """The median over rounds of each job's mean seconds a call. The jobs take turns."""
    times = [[] for _ in jobs]
    for job in jobs:
        job()
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < round_s:
                job()
                calls += 1
            own.append(elapsed / calls)
    return [median(own) for own in times]


def compare(what, ours_s, theirs_s, target):
    ratio = theirs_s / ours_s
    print(
        f"{what}: {ours_s * 1e6:,.0f} us against {theirs_s * 1e6:,.0f} us,"
        f" {ratio:,.1f} times faster (target {target}{'' if ratio >= target else ', MISSED'})"
    )
