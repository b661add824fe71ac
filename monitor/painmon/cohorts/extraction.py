"""What training takes from one patient's runs: evidence of their response, and labelled windows."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from painmon.cohorts.runs import PreparedRun, empty_table, feature_table, windows
from painmon.pipeline.arrays import Floats
from painmon.pipeline.frontend.quality import WINDOW_S
from painmon.pipeline.morlet import morlet_basis
from painmon.pipeline.recipes.bedside.stage import BedsideFeatures
from painmon.pipeline.recipes.recipe import FeatureStage, feature_stage
from painmon_devices.probe import Montage
from painmon_models.hblr.selection import Examples
from painmon_models.model import Recipe
from painmon_models.response import Evidence, wide_basis

Stage = TypeVar("Stage", bound=FeatureStage)


@cache
def waveforms() -> Floats:
    """The signed Morlet waveforms from which a response's time course is built."""
    return morlet_basis(np.arange(1.0, WINDOW_S + 1), 8)


def with_stages(
    runs: Sequence[PreparedRun], new_stage: Callable[[Montage], Stage]
) -> Iterator[tuple[PreparedRun, Stage]]:
    """Pair each run with a stage, which carries its noise on through one visit on one probe."""
    stages: dict[tuple[str, Montage], Stage] = {}
    for run in runs:
        key = run.visit, run.montage
        if key not in stages:
            stages[key] = new_stage(run.montage)
        yield run, stages[key]


def response_evidence(runs: Sequence[PreparedRun]) -> Evidence:
    """The summed evidence of a patient's noxious trials, before anything is known of its shape."""
    basis = wide_basis(waveforms())
    recipe = Recipe(name="bedside", components=basis[:1])
    total = Evidence.none(len(basis))
    useful = [run for run in runs if run.is_rest or len(run.noxious_s)]
    for run, stage in with_stages(useful, lambda montage: BedsideFeatures(recipe, montage)):
        weigh_trials(stage, run, total)
    return total


def weigh_trials(stage: BedsideFeatures, run: PreparedRun, total: Evidence) -> Floats:
    """Add the evidence of a run's noxious trials to `total`. Return its feature table."""
    trials = set(run.trace().reading_of(run.noxious_s))
    designs, table = stage.lay_out(wide_basis(waveforms())), empty_table(stage, run)
    for index, features in windows(stage, run):
        table[index] = features
        if index in trials:
            for part, more in zip(total, stage.evidence(designs), strict=True):
                part += more
            stage.spare_window()
    return table


def feature_tables(runs: Sequence[PreparedRun], recipe: Recipe) -> list[Floats]:
    staged = with_stages(runs, lambda montage: feature_stage(recipe, montage))
    return [feature_table(stage, run) for run, stage in staged]


def every_window(
    runs: Sequence[PreparedRun],
    tables: Sequence[Floats],
    stride: int = 1,
    other_trials: bool = False,
) -> Examples:
    """Each noxious trial, and every `stride`th second without pain, weighed by its new data.

    With `other_trials`, each other stimulus counts as a whole trial too. Training leaves that out:
    a laboratory has so many of them that probabilities would come out too low everywhere else.
    """
    parts = []
    for run, table in zip(runs, tables, strict=True):
        trace = run.trace()
        weight, painful = np.zeros(len(table)), np.zeros(len(table), bool)
        weight[::stride] = stride / WINDOW_S
        if other_trials:
            weight[trace.reading_of(run.other_s)] = 1
        weight *= trace.negative
        painful[trace.reading_of(run.noxious_s)] = True
        weight[painful] = 1
        kept = (weight > 0) & np.isfinite(table[:, 0])
        parts.append((table[kept], painful[kept], weight[kept]))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def balanced_windows(
    runs: Sequence[PreparedRun], tables: Sequence[Floats], rng: np.random.Generator
) -> Examples:
    """The paper's: each noxious trial, and as many windows drawn from rest, if there is any."""
    every = every_window(runs, tables)
    pain, quiet = every.features[every.painful], every.features[~every.painful]
    rest = [
        table[np.isfinite(table[:, 0])]
        for run, table in zip(runs, tables, strict=True)
        if run.is_rest
    ]
    if sum(map(len, rest)):
        quiet = np.concatenate(rest)
    features = np.concatenate([pain, rng.permutation(quiet)[: len(pain)]])
    return Examples(features, np.arange(len(features)) < len(pain), np.ones(len(features)))
