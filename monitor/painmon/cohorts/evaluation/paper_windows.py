"""The paper's data set: a window at each noxious onset, and as many from rest, in 80 features."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from painmon.cohorts.evaluation.shelf import shelved
from painmon.cohorts.finding import Patient, Run
from painmon.cohorts.runs import GradedRun, graded
from painmon.cohorts.train import Subject
from painmon.pipeline.frontend.quality import Condition
from painmon.pipeline.recipes import paper
from painmon_models.hblr.selection import Examples

PAPER = paper.Recipe()


def paper_windows(runs: Sequence[GradedRun], rng: np.random.Generator) -> Examples:
    return PAPER.examples(runs, PAPER.tables(runs), rng)[0]


def through_paper_chain(patient: Patient, pain: Sequence[str], shelf: Path) -> Subject:
    """A patient, with the offline chain's long pairs in place of the front end's signal."""
    runs = (_chained(run, own) for run in patient.runs() for own in graded([run], pain, PAPER))
    return Subject(patient.code, shelved(runs, shelf))


def _chained(run: Run, own: GradedRun) -> GradedRun:
    from painmon.cohorts.paper_chain import clean_run  # scipy.signal is slow to import

    clean, length_s = clean_run(run), len(own.trace.time_s)
    samples_um = np.full((2 * length_s, len(clean.pairs), 2), np.nan)
    samples_um[: len(clean.time_s)] = clean.haemoglobin_um[: 2 * length_s]
    haemoglobin_um = samples_um.reshape(length_s, 2, -1, 2)
    valid = np.isfinite(haemoglobin_um).all((1, 3))
    padded = np.pad(valid, ((PAPER.window_s - 1, 0), (0, 0)))
    whole = np.ascontiguousarray(sliding_window_view(padded, PAPER.window_s, 0).all(-1))
    seconds = own.seconds._replace(
        haemoglobin_um=np.nan_to_num(haemoglobin_um),
        weight=whole.astype(float),
        trusted=valid,
        condition=np.where(whole.any(1), Condition.WHOLE, Condition.SETTLING).astype(np.int8),
    )
    long = tuple(index for index in run.montage.used if not run.montage.probe.pairs[index].is_short)
    return replace(own, montage=replace(run.montage, used=long), seconds=seconds)
