"""Which channels' responses go with patients' ratings, and whether only for pain."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from painmon.study import figures
from painmon.study.findings import Findings
from painmon.study.sensitivity.rated import Rated, rated
from painmon.study.stats import effects
from painmon.study.table import CHROMOPHORES, FEWEST_PATIENTS, MissingError, Study
from painmon.study.wording import Row, listed, number_text


def by_channel(study: Study, findings: Findings, pain: Rated) -> None:
    """Pearson, Spearman and partial correlations, each under its own false discovery rate."""
    names, covariates = study.covariates()
    columns, y = pain.features.T, pain.ratings
    methods = {
        "Pearson": _correlations(pain),
        "Spearman": [effects.rank_correlation(x, y) for x in columns],
    }
    partial = [effects.correlation(x, y, covariates[pain.patients]) for x in columns]
    if not names:
        findings.lacks("Partial correlations", "participants.tsv has no age or sex (--covariate)")
    elif all(np.isnan(effect.estimate) for effect in partial):
        findings.lacks("Partial correlations", f"allowing for {listed(names)} leaves nothing")
        names = []
    else:
        methods["partial"] = partial
    tables = {
        method: _with_fdr(
            study,
            {"method": method},
            [
                {"patients": e.patients, "r": e.estimate, "low": e.low, "high": e.high, "p": e.p}
                for e in found
            ],
        )
        for method, found in methods.items()
    }
    findings.table("channel_correlations", [row for rows in tables.values() for row in rows])
    held = f" Partial correlations hold {listed(names)} constant." * bool(names)
    findings.figure(
        "The correlation, across patients, of the response with the mean rating. Outlined "
        f"channels pass a false discovery rate of 5%.{held}",
        _maps(study, {name: tables[name] for name in tables if name != "Spearman"}, "r"),
    )
    passed = {name: sum(row["q"] <= effects.ALPHA for row in rows) for name, rows in tables.items()}
    top = max(tables["Pearson"], key=lambda row: np.nan_to_num(abs(row["r"])))
    adjusted = f", and {passed['partial']} allowing for {listed(names)}" if names else ""
    findings.conclude(
        f"Of {len(columns)} HbO and HbR responses, {passed['Pearson']} correlate with the mean "
        f"rating at a false discovery rate of 5%{adjusted}. The strongest is {top['chromophore']} "
        f"in {top['channel']} (r = {number_text(top['r'])})."
    )


def selectivity(study: Study, findings: Findings, pain: Rated) -> None:
    """Compare pain's correlations with those of each other stimulus and its own ratings."""
    trials, tables = study.trials, {}
    for name in trials.controls:
        with suppress(MissingError):
            other = rated(trials, (trials.condition == name) & ~trials.drug, FEWEST_PATIENTS)
            rows = [
                {"pain_r": a.estimate, "other_r": b.estimate} | effects.compare_correlations(a, b)
                for a, b in zip(_correlations(pain), _correlations(other), strict=True)
            ]
            tables[name] = _with_fdr(study, {"other": name}, rows)
    if not tables:
        raise MissingError(f"no other stimulus has varied ratings from {FEWEST_PATIENTS} patients")
    findings.table("selectivity", [row for rows in tables.values() for row in rows])
    findings.figure(
        "Fisher's z for pain's correlation with its ratings, less each other stimulus's with its "
        "own. Outlined channels pass a false discovery rate of 5%.",
        _maps(study, tables, "z"),
    )
    stronger = {
        name: sum(r["q"] <= effects.ALPHA and abs(r["pain_r"]) > abs(r["other_r"]) for r in rows)
        for name, rows in tables.items()
    }
    total = pain.features.shape[1]
    counts = listed([f"in {count} of {total} against '{name}'" for name, count in stronger.items()])
    findings.conclude(
        f"Responses track ratings more closely for pain than for another stimulus {counts}."
        if any(stronger.values())
        else "No response tracks ratings of pain clearly better than it tracks those of "
        f"{listed(list(stronger), 'or')} stimuli."
    )


def _correlations(data: Rated) -> list[effects.Effect]:
    return [effects.correlation(x, data.ratings) for x in data.features.T]


def _with_fdr(study: Study, first: Row, rows: Sequence[Row]) -> list[Row]:
    """Name the channel and chromophore of each feature's row, and add its q."""
    places = product(study.layout.names, CHROMOPHORES)
    return [
        {**first, "channel": channel, "chromophore": name, **row, "q": q}
        for (channel, name), row, q in zip(
            places, rows, effects.fdr(np.array([row["p"] for row in rows])), strict=True
        )
    ]


def _maps(study: Study, tables: Mapping[str, Sequence[Row]], key: str) -> figures.Drawing:
    parts = {
        f"{title}, {name}": [row for row in rows if row["chromophore"] == name]
        for title, rows in tables.items()
        for name in CHROMOPHORES
    }
    values, q = (
        {title: np.array([row[column] for row in rows]) for title, rows in parts.items()}
        for column in (key, "q")
    )
    return figures.probe_maps(study.layout, values, key, {t: q[t] <= effects.ALPHA for t in q})
