"""The paper's data set: a window at each noxious onset, and as many from rest, in 80 features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from painmon.cohorts.extraction import balanced_windows, feature_tables
from painmon.cohorts.finding import Run
from painmon.cohorts.runs import PreparedRun
from painmon.pipeline.frontend.quality import WINDOW_S, Condition
from painmon_models.hblr.selection import Examples
from painmon_models.model import Recipe


def paper_windows(runs: Sequence[PreparedRun], rng: np.random.Generator) -> Examples:
    return balanced_windows(runs, feature_tables(runs, Recipe(name="paper")), rng)


def through_paper_chain(run: Run, prepared: PreparedRun) -> PreparedRun:
    """`prepared`, with the offline chain's long pairs in place of the front end's signal."""
    from painmon.cohorts.paper_chain import clean_run  # scipy.signal is slow to import

    clean, seconds = clean_run(run), prepared.seconds
    length_s, pairs = len(seconds.quality), len(clean.pairs)
    samples_um = np.full((2 * length_s, pairs, 2), np.nan)
    samples_um[: len(clean.time_s)] = clean.haemoglobin_um[: 2 * length_s]
    haemoglobin_um = samples_um.reshape(length_s, 2, pairs, 2)
    valid = np.isfinite(haemoglobin_um).all((1, 3))
    padded = np.pad(valid, ((WINDOW_S - 1, 0), (0, 0)))
    whole = np.ascontiguousarray(sliding_window_view(padded, WINDOW_S, 0).all(-1))
    condition = np.where(whole.any(1), Condition.WHOLE, Condition.SETTLING)
    montage = run.montage
    long = tuple(index for index in montage.used if not montage.probe.pairs[index].is_short)
    return replace(
        prepared,
        montage=replace(montage, used=long),
        seconds=seconds._replace(
            haemoglobin_um=np.nan_to_num(haemoglobin_um),
            weight=whole.astype(float),
            trusted=valid,
            condition=condition.astype(seconds.condition.dtype),
        ),
    )
