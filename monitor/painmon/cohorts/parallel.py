"""Spreading a cohort's work over the computer's cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

from painmon.engine.warm_up import warm_up

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Called with a step's name, how many of its parts are done, and how many it has."""


def silent(step: str, done: int, total: int) -> None:
    """Tell nobody."""


def in_parallel(
    work: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    step: str,
    progress: Progress,
    fewest: int = 12,
) -> list[Result]:
    """Call `work(*job)` for each job, in order. Under `fewest` jobs, workers cost more to start
    than they save."""
    warm_up()  # or each worker would compile for itself, and say nothing
    parallel = Parallel(-1 if len(jobs) >= fewest else 1, return_as="generator", max_nbytes=None)
    results: list[Result] = []
    progress(step, 0, len(jobs))
    for result in parallel(delayed(work)(*job) for job in jobs):
        results.append(result)
        progress(step, len(results), len(jobs))
    return results
