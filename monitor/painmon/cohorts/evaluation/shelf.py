"""A cohort's graded runs, kept on disk so that memory holds only those being worked on."""

import pickle
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple, cast

from painmon.cohorts.evaluation.controls import short_only
from painmon.cohorts.evaluation.design import PATIENTS_WORTH_WORKERS, same_people
from painmon.cohorts.finding import Cohort, Patient
from painmon.cohorts.parallel import Progress, in_parallel
from painmon.cohorts.runs import GradedRun, check_labels, graded
from painmon.cohorts.train import Subject
from painmon.pipeline.frontend.chain import Seconds
from painmon.pipeline.recipes.recipe import BaseRecipe, Stage
from painmon_models.arrays import Floats
from painmon_models.model import RecipeSettings


class ShelvedRun(GradedRun):
    """Its signal is read when it is asked for. Another process is sent only the file's name."""

    _held: Seconds | str
    _table_file = ""

    @property
    def seconds(self) -> Seconds:
        return _load(self._held) if isinstance(self._held, str) else self._held

    @seconds.setter
    def seconds(self, seconds: Seconds) -> None:
        self._held = seconds

    def shelve(self, shelf: Path) -> None:
        self._held = _store(self.seconds, shelf)

    def table(self, stage: Stage) -> Floats:
        return _load(self._table_file) if self._table_file else super().table(stage)

    def with_table(self, stage: Stage, shelf: Path) -> "ShelvedRun":
        """A copy that gives this stage's table from now on, without stepping another."""
        tabled = copy(self)
        tabled._table_file = _store(self.table(stage), shelf)
        return tabled


class Versions(NamedTuple):
    """One cohort, with its patients in the same order in each version."""

    by_recipe: list[list[Subject]]
    scalp: list[Subject]
    """The first recipe's, with the short pairs alone."""


def shelved(runs: Iterable[GradedRun], shelf: Path) -> list[GradedRun]:
    copies = [ShelvedRun(**{f.name: getattr(run, f.name) for f in fields(run)}) for run in runs]
    for run in copies:
        run.shelve(shelf)
    return [*copies]


def ready_to_train(subject: Subject, recipe: BaseRecipe, shelf: Path) -> Subject:
    """Work out once what owes nothing to other patients, so that every fold can share it."""
    if recipe.learns_features:
        return subject._replace(evidence=recipe.evidence(subject.runs))
    runs = [
        cast(ShelvedRun, run).with_table(stage, shelf) for run, stage in recipe.staged(subject.runs)
    ]
    return subject._replace(runs=runs)


def read_versions(
    cohort: Cohort,
    recipes: Sequence[RecipeSettings],
    pain: Sequence[str],
    shelf: Path,
    progress: Progress,
) -> Versions:
    """Read each file once, for every recipe. Patients that are copies of one another become one."""
    jobs = [(patient, recipes, pain, shelf) for patient in cohort.patients]
    read = in_parallel(_read, jobs, "Reading patients", progress, PATIENTS_WORTH_WORKERS)
    check_labels((run for own in read for run in own[0]), pain, cohort.folder)
    people = same_people([own[0] for own in read])

    def version(index: int) -> list[Subject]:
        return [
            Subject(cohort.patients[same[0]].code, [run for n in same for run in read[n][index]])
            for same in people
        ]

    return Versions([*map(version, range(len(recipes)))], scalp=version(-1))


def _read(
    patient: Patient, recipes: Sequence[RecipeSettings], pain: Sequence[str], shelf: Path
) -> list[list[GradedRun]]:
    """The patient's runs for each recipe, and then the scalp's."""
    runs = list(patient.runs())
    fronts = [(recipe.low_pass_hz, recipe.window_s) for recipe in recipes]
    by_front = {
        front: shelved(graded(runs, pain, recipe), shelf)
        for front, recipe in dict(zip(fronts, recipes, strict=True)).items()
    }
    scalp = shelved(short_only(by_front[fronts[0]]), shelf)
    return [*(by_front[front] for front in fronts), scalp]


def _store(value: object, shelf: Path) -> str:
    with NamedTemporaryFile(dir=shelf, delete=False) as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return file.name


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    return pickle.loads(Path(name).read_bytes())  # only ever a file that `_store` has just written
