"""The contrasts that `maps` tests, and the measures that they compare."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from painmon.study.settings import find_column
from painmon.study.stats.effects import is_separable
from painmon.study.stats.permutation import Sample
from painmon.study.stats.resting import MEASURES
from painmon.study.table import CHROMOPHORES, MissingError, Rows, Study, has_values
from painmon.study.wording import listed
from painmon_models.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class MapMeasure:
    """A (row, channel) map for each row of a table, of which the rows `where` count."""

    name: str
    rows: Rows
    values: Floats
    where: Flags
    controls: Mapping[str, Flags] | None = None
    """For a response, the rows of each condition that is not painful."""

    def maps(self, among: Flags) -> Floats:
        """(patient, channel), over the rows `among` those that count."""
        return self.rows.means(self.values, self.where & among)


@dataclass(frozen=True)
class Groups:
    """Two groups of patients, and what is held constant between them."""

    name: str
    first: Flags
    either: Flags
    covariates: Floats
    held: list[str]


def measures(study: Study) -> list[MapMeasure]:
    """The responses to pain and the resting measures, where there are any."""
    trials, runs = study.trials, study.runs
    controls = {name: trials.condition == name for name in trials.controls}
    found = [
        MapMeasure(f"{name} response", trials, trials.amplitude_um[..., n], trials.pain, controls)
        for n, name in enumerate(CHROMOPHORES)
    ]
    found += [
        MapMeasure(name, runs, runs.rest[:, n], has_values(runs.rest[:, n]))
        for n, name in enumerate(MEASURES)
    ]
    return [measure for measure in found if np.isfinite(measure.values[measure.where]).any()]


def groups(study: Study) -> Groups:
    """The two values of the group column."""
    column = find_column("group", study.settings.group, study.columns)
    if not column:
        raise MissingError("participants.tsv has no group or sex column (--group)")
    members = study.categories(column)
    if len(members) != 2:
        found = ", ".join(list(members)[:5]) + ", ..." * (len(members) > 5)
        raise MissingError(f"it needs two groups (--group), and {column} has {found}")
    first, second = members.values()
    held, covariates = study.covariates(without=column)
    either = first | second
    nuisance = np.column_stack([np.ones(len(first)), covariates])[either]
    if not is_separable(first[either].astype(float), nuisance):
        raise MissingError(
            f"{column} cannot be told from {listed(held)}, so it cannot be tested with that held "
            "constant (--covariate)"
        )
    return Groups(" against ".join(members), first, either, covariates, held)


def contrasts(measure: MapMeasure, two: Groups | None, among: Flags) -> dict[str, Sample]:
    """The contrasts that one visit can give, by name, over the rows `among`."""
    maps, found = measure.maps(among), {}
    if measure.controls is not None:
        found["pain against baseline"] = Sample(maps)
        for name, rows in measure.controls.items():
            found[f"pain against {name}"] = Sample(
                maps - measure.rows.means(measure.values, rows & among)
            )
    if two:
        found[two.name] = Sample(
            np.where(two.either[:, None], maps, np.nan), two.first, two.covariates
        )
    return {name: _complete(sample) for name, sample in found.items()}


def visit_contrasts(measure: MapMeasure) -> dict[str, Sample]:
    """The paired contrasts between visits."""
    drug = measure.rows.drug
    found = {"analgesic against none": measure.maps(drug) - measure.maps(~drug)}
    first, *later = measure.rows.occasions(measure.where & ~drug)
    if later:
        found["second visit against first"] = measure.maps(later[0]) - measure.maps(first)
    return {name: _complete(Sample(maps)) for name, maps in found.items()}


def _complete(sample: Sample) -> Sample:
    return sample.take(np.flatnonzero(has_values(sample.values)))
