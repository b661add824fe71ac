"""`maps`: where on the probe things differ, and whether that would recur (Chen, Lu and Yan)."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from painmon.study import contrasts, figures
from painmon.study.contrasts import Groups, Measure
from painmon.study.findings import Findings, Row, number_text
from painmon.study.gathering import SHORTEST_REST_S
from painmon.study.stats.missing import mean
from painmon.study.stats.permutation import CORRECTIONS, ChannelTest, Sample, permutation_test
from painmon.study.stats.reproducibility import dice, family_wise_error, recovery
from painmon.study.table import FEWEST_PATIENTS, MissingError, Study, has_values

TITLE = "Channel maps and their reproducibility"
PERMUTATIONS = 5000
NULL_SPLITS = 1000
"""In all, shared between the measures."""
_DRAWS = 40
_FEWEST_TO_SPLIT = 10

Key = tuple[str, str]
"""A contrast and a measure."""


@dataclass(frozen=True)
class _Tester:
    study: Study
    rng: np.random.Generator

    def __call__(self, samples: Mapping[Key, Sample]) -> dict[Key, ChannelTest]:
        return {
            key: permutation_test(sample, self.study.layout.adjacency, PERMUTATIONS, self.rng)
            for key, sample in samples.items()
            if sample.can_reject
        }


def analyse(study: Study, findings: Findings) -> None:
    test = _Tester(study, np.random.default_rng(study.settings.seed))
    measures, two = contrasts.measures(study), None
    _say_what_is_missing(study, findings, measures)
    with findings.part("Group contrasts"):
        two = contrasts.groups(study)
    samples = _samples(measures, two)
    for measure in measures:
        between = contrasts.visit_contrasts(measure)
        samples |= {(name, measure.name): sample for name, sample in between.items()}
    tests = test(samples)
    with findings.part("Contrasts"):
        _contrasts(study, findings, samples, tests, two)
    with findings.part("Family-wise error"):
        _null_splits(test, findings, measures)
    with findings.part("Agreement between visits"):
        _between_visits(test, findings, measures, two)
    with findings.part("Agreement between cohorts"):
        if (second := study.second) is None:
            raise MissingError("no second cohort was given (--second)")
        their_groups = None
        with suppress(MissingError):
            their_groups = contrasts.groups(second)
        theirs = test(_samples(contrasts.measures(second), their_groups))
        _agreement(findings, "cohorts", tests, theirs)
    with findings.part("Sample size"):
        _sample_size(test, findings, samples, tests)


def _samples(measures: Sequence[Measure], two: Groups | None) -> dict[Key, Sample]:
    return {
        (name, measure.name): sample
        for measure in measures
        for name, sample in contrasts.contrasts(measure, two, ~measure.rows.drug).items()
    }


def _say_what_is_missing(study: Study, findings: Findings, measures: Sequence[Measure]) -> None:
    if all(measure.controls is None for measure in measures):
        findings.lacks("Responses", "no patient has a valid noxious trial")
    if not has_values(study.runs.rest).any():
        reason = f"no resting run (one without events) has {SHORTEST_REST_S:g} s of valid signal"
        findings.lacks("Resting measures", reason)
    elif study.layout.mirror.max() < 0:
        findings.lacks("Homotopy", "no channel has an opposite across x = 0")


def _contrasts(
    study: Study,
    findings: Findings,
    samples: Mapping[Key, Sample],
    tests: Mapping[Key, ChannelTest],
    two: Groups | None,
) -> None:
    names = list(dict.fromkeys(contrast for contrast, _ in tests))
    for name in dict.fromkeys(key[0] for key, sample in samples.items() if len(sample.values)):
        if name not in names:
            reason = f"too few patients: a test needs {FEWEST_PATIENTS}, or 8 in two groups"
            findings.lacks(f"Contrast {name}", reason)
    if not tests:
        return
    findings.explain(
        f"Each map is a two-sided test with {PERMUTATIONS} permutations, corrected over its own "
        "channels but not over maps: of 20 maps with nothing in them, expect one to show "
        "something. Outlined channels pass threshold-free cluster enhancement (TFCE) at 5%. "
        "Resting measures are of HbO, from 0.01 to 0.1 Hz."
    )
    counts, channels = [], []
    for name in names:
        maps = {measure: test for (contrast, measure), test in tests.items() if contrast == name}
        held = two.held if two and two.name == name else []
        findings.figure(
            f"{name}{', allowing for ' * bool(held)}{' and '.join(held)}.",
            figures.probe_maps(
                study.layout,
                {measure: test.t for measure, test in maps.items()},
                "t",
                {measure: test.significant() for measure, test in maps.items()},
                title=name,
            ),
        )
        for measure, test in maps.items():
            values = samples[name, measure].values
            row = {"contrast": name, "measure": measure}
            found = {each: int(test.significant(each).sum()) for each in CORRECTIONS}
            counts.append(row | {"patients": len(values)} | found)
            channels += [
                row
                | {"channel": channel, "patients": np.isfinite(values[:, c]).sum(), "t": test.t[c]}
                | {f"{each}_p": test.p[each][c] for each in CORRECTIONS}
                for c, channel in enumerate(study.layout.names)
            ]
        findings.conclude(_verdict(name, maps))
    findings.table("significant_channels", counts, "Channels that pass each correction at 5%.")
    findings.table("channel_tests", channels)


def _verdict(contrast: str, maps: Mapping[str, ChannelTest]) -> str:
    found = [
        f"{measure} is {word} in {count} of {len(test.t)} channels"
        for measure, test in maps.items()
        for word, sign in (("higher", 1), ("lower", -1))
        if (count := np.sum(test.significant() & (sign * test.t > 0)))
    ]
    return f"For {contrast}, {'; '.join(found) or 'no channel differs'} (TFCE, 5%)."


def _null_splits(test: _Tester, findings: Findings, measures: Sequence[Measure]) -> None:
    maps = {measure.name: measure.maps(~measure.rows.drug) for measure in measures}
    maps = {n: m[has_values(m)] for n, m in maps.items() if has_values(m).sum() >= _FEWEST_TO_SPLIT}
    if not maps:
        raise MissingError(f"too few patients: it needs {_FEWEST_TO_SPLIT}")
    splits = -(-NULL_SPLITS // len(maps))
    rows: list[Row] = [
        {"measure": name, "splits": splits}
        | family_wise_error(values, test.study.layout.adjacency, splits, test.rng)
        for name, values in maps.items()
    ]
    rates = {each: float(np.mean([row[each] for row in rows])) for each in CORRECTIONS}
    rows.append({"measure": "all", "splits": splits * len(maps)} | rates)
    findings.table(
        "family_wise_error",
        rows,
        "The share of random splits into two groups in which any channel was found to differ. "
        "It should be near 0.05; cluster extent stays below, since few channels give few sizes.",
    )
    findings.conclude(
        f"In {rows[-1]['splits']} random splits of the patients, TFCE found a false difference in "
        f"{rates['tfce']:.1%}, against the 5% intended."
    )


def _between_visits(
    test: _Tester, findings: Findings, measures: Sequence[Measure], two: Groups | None
) -> None:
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
        raise MissingError(f"it needs {FEWEST_PATIENTS} patients with two visits (ses-1, ses-2)")
    _agreement(findings, "visits", *map(test, visits))
    if drugged:
        findings.notes.append(
            "Too few patients have two drug-free visits, so agreement between visits includes "
            f"one under the analgesic for: {', '.join(dict.fromkeys(drugged))}."
        )


def _agreement(
    findings: Findings,
    unit: str,
    first: Mapping[Key, ChannelTest],
    second: Mapping[Key, ChannelTest],
) -> None:
    rows: list[Row] = [
        {"contrast": key[0], "measure": key[1]}
        | {
            each: dice(first[key].significant(each), second[key].significant(each))
            for each in CORRECTIONS
        }
        for key in sorted(first.keys() & second.keys())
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


def _sample_size(
    test: _Tester,
    findings: Findings,
    samples: Mapping[Key, Sample],
    tests: Mapping[Key, ChannelTest],
) -> None:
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
            label: figures.Estimate([row[label.lower()] for row in own], np.nan, np.nan)
            for label in ("Sensitivity", "PPV")
        }
        panels.append(figures.Curves("\n".join(key), [row["patients"] for row in own], lines))
    findings.figure(
        f"TFCE in {_DRAWS} subsamples of each size. Sensitivity is the share of the whole "
        "cohort's channels that a subsample finds, and PPV the share of its finds that are among "
        "them. Subsamples are part of that cohort, so both flatter, most at the largest sizes.",
        figures.curves(panels, "Patients", "Share", (-0.04, 1.04)),
    )
