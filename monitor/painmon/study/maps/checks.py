"""Whether maps can be trusted: false positives, agreement and sample size."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from painmon.study import figures
from painmon.study.findings import Findings
from painmon.study.maps import contrasts
from painmon.study.maps.contrasts import Groups, MapMeasure
from painmon.study.stats.missing import mean
from painmon.study.stats.permutation import CORRECTIONS, ChannelTest, Sample, permutation_test
from painmon.study.stats.reproducibility import dice, family_wise_error, recovery
from painmon.study.table import NO_RETEST, MissingError, Study, has_values
from painmon.study.wording import Row, number_text

PERMUTATIONS = 5000
NULL_SPLITS = 300
"""For each measure."""
_DRAWS = 40
_FEWEST_TO_SPLIT = 10

Key = tuple[str, str]
"""A contrast and a measure."""


@dataclass(frozen=True)
class Tester:
    """Tests those samples that are large enough."""

    study: Study
    rng: np.random.Generator

    def __call__(self, samples: Mapping[Key, Sample]) -> dict[Key, ChannelTest]:
        tests = {
            key: permutation_test(sample, self.study.layout.adjacency, PERMUTATIONS, self.rng)
            for key, sample in samples.items()
            if sample.can_reject
        }
        return {key: test for key, test in tests.items() if np.isfinite(test.t).any()}


def null_splits(test: Tester, findings: Findings, measures: Sequence[MapMeasure]) -> None:
    """The family-wise error of each correction, in this cohort's own data."""
    maps = {measure.name: measure.maps(~measure.rows.drug) for measure in measures}
    maps = {n: m[has_values(m)] for n, m in maps.items() if has_values(m).sum() >= _FEWEST_TO_SPLIT}
    if not maps:
        raise MissingError(f"too few patients: it needs {_FEWEST_TO_SPLIT}")
    rows: list[Row] = [
        {"measure": name, "splits": NULL_SPLITS}
        | family_wise_error(values, test.study.layout.adjacency, NULL_SPLITS, test.rng)
        for name, values in maps.items()
    ]
    rates = {each: float(np.mean([row[each] for row in rows])) for each in CORRECTIONS}
    rows.append({"measure": "all", "splits": NULL_SPLITS * len(maps)} | rates)
    findings.table(
        "family_wise_error",
        rows,
        "The share of random splits into two groups in which any channel was found to differ. "
        "It should be near 0.05; cluster extent stays below, since few channels give few sizes.",
        3,
    )
    findings.conclude(
        f"In {rows[-1]['splits']} random splits of the patients, TFCE found a false difference in "
        f"{rates['tfce']:.1%}, against the 5% intended."
    )


def between_visits(
    test: Tester, findings: Findings, measures: Sequence[MapMeasure], two: Groups | None
) -> None:
    """Test each contrast at two visits, and compare the maps."""
    visits: tuple[dict[Key, Sample], ...] = ({}, {})
    drugged = []
    for measure in measures:
        with suppress(MissingError):
            rows = measure.rows
            for samples, visit in zip(visits, rows.retests(measure.where), strict=False):
                found = contrasts.contrasts(measure, two, rows.whole_visits(visit))
                samples |= {(name, measure.name): sample for name, sample in found.items()}
                drugged += [measure.name] * bool(rows.drug[visit].any())
    if not visits[0]:
        raise MissingError(NO_RETEST)
    agreement(findings, "visits", *map(test, visits))
    if drugged:
        findings.notes.append(
            "Too few patients have two drug-free visits, so agreement between visits includes "
            f"one under the analgesic for: {', '.join(dict.fromkeys(drugged))}."
        )


def agreement(
    findings: Findings,
    unit: str,
    first: Mapping[Key, ChannelTest],
    second: Mapping[Key, ChannelTest],
) -> None:
    """Report the Dice overlap of the maps that two visits or cohorts share."""
    rows: list[Row] = [
        {"contrast": key[0], "measure": key[1]}
        | {
            each: dice(first[key].significant(each), second[key].significant(each))
            for each in CORRECTIONS
        }
        for key in first
        if key in second
    ]
    if not rows:
        raise MissingError(f"no contrast has enough patients in both {unit}")
    findings.table(f"dice_{unit}", rows)
    findings.show(
        [row for row in rows if np.isfinite([row[each] for each in CORRECTIONS]).any()],
        f"Dice overlap of the channels found in the two {unit}: 1 is the same channels, and 0 "
        "none in common. A dash, or no row, means that neither found any.",
    )
    overlaps = np.array([row["tfce"] for row in rows])
    findings.conclude(
        f"Between {unit}, the channels found by TFCE overlap with a mean Dice of "
        f"{number_text(float(mean(overlaps)))} (1 is the same channels), over the "
        f"{np.isfinite(overlaps).sum()} of {len(rows)} maps in which either found any."
        if np.isfinite(overlaps).any()
        else f"TFCE found nothing in either of the two {unit}, so there is no overlap to measure."
    )


def sample_size(
    test: Tester,
    findings: Findings,
    samples: Mapping[Key, Sample],
    tests: Mapping[Key, ChannelTest],
) -> None:
    """Sensitivity and PPV in subsamples, with the whole cohort's maps as the truth."""
    rows: list[Row] = []
    for (contrast, measure), result in tests.items():
        sample, truth = samples[contrast, measure], result.significant()
        most = int(0.9 * len(sample.values))
        if not truth.any() or most < _FEWEST_TO_SPLIT:
            continue
        for size in np.unique(np.linspace(8, most, 5).astype(int)):
            found = recovery(sample, truth, test.study.layout.adjacency, size, _DRAWS, test.rng)
            row = {"contrast": contrast, "measure": measure, "patients": size}
            rows.append(row | dict(zip(("sensitivity", "ppv"), found, strict=True)))
    if not rows:
        raise MissingError("it needs a significant channel in a contrast of 12 patients or more")
    findings.table("sample_size", rows)
    keys = list(dict.fromkeys((row["contrast"], row["measure"]) for row in rows))
    panels = []
    for key in keys:
        own = [row for row in rows if (row["contrast"], row["measure"]) == key]
        lines = {
            label: figures.Band([row[label.lower()] for row in own], np.nan, np.nan)
            for label in ("Sensitivity", "PPV")
        }
        panels.append(figures.Curves("\n".join(key), [row["patients"] for row in own], lines))
    findings.figure(
        f"TFCE in {_DRAWS} subsamples of each size. Sensitivity is the share of the whole "
        "cohort's channels that a subsample finds, and PPV the share of its finds that are among "
        "them. Subsamples are part of that cohort, so both flatter, most at the largest sizes.",
        figures.curves(panels, "Patients", "Share", (-0.04, 1.04)),
    )
