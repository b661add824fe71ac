"""`reliability`: effect sizes and test-retest reliability (Han et al. 2022)."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from painmon.pipeline.arrays import Flags, Floats
from painmon.study import figures
from painmon.study.findings import Findings, Row, interval_text, number_text, p_text
from painmon.study.measures import INDEX, RATING, WHOLE, Measure, pain_patterns, trial_measures
from painmon.study.stats import effects
from painmon.study.stats.icc import Icc, grade, icc3
from painmon.study.stats.missing import mean
from painmon.study.table import FEWEST_PATIENTS, MissingError, Study, Trials, has_values, require
from painmon.study.trial_count import how_many_trials, sequences, split_half

TITLE = "Effect sizes and reliability"
_MEAN, _LEVEL = "mean response", "within: level"
_WITHIN, _BETWEEN = "within: rating", "between: rating"


def analyse(study: Study, findings: Findings) -> None:
    trials = study.trials
    patterns, origin = pain_patterns(study)
    measures = trial_measures(study, patterns)
    findings.data("trial_measures", _trial_rows(study, measures))
    if not any(measure.name == INDEX for measure in measures):
        findings.lacks("Monitor index", "the monitor gave no reading 20 s after a stimulus")
    with findings.part("Effect sizes"):
        require(
            has_values(trials.means(trials.amplitude_um, trials.drug_free_pain)), "noxious trials"
        )
        findings.explain(
            "The monitor index is the pain probability 20 s after a stimulus. The other measures "
            "compare each trial's HbO and HbR, from 1 to 15 s, with a pattern: over all channels, "
            f"and in each. The pattern is {origin}."
        )
        _effect_sizes(study, findings, measures)
    if np.isfinite(trials.rating).any():
        measures = [*measures, Measure(RATING, WHOLE, trials.rating)]
    whole = [measure for measure in measures if measure.channel == WHOLE]
    with findings.part("Reliability within a visit"):
        first = trials.occasions(trials.drug_free_pain)[0]
        iccs = _iccs(
            measures,
            lambda measure: split_half(sequences(trials, measure.values, first)),
            "two noxious trials at one visit",
        )
        findings.explain(
            "The mean of the first half of each patient's noxious trials against the mean of the "
            "second half, at their first drug-free visit."
        )
        _report_iccs(study, findings, "split_half", "ICC(3,k)", "Within a visit", iccs)
    with findings.part("Reliability between visits"):
        _between_visits(study, findings, measures)
    with findings.part("How many trials?"):
        how_many_trials(trials, findings, whole)
    with findings.part("Reliability by stimulus level"):
        _by_level(trials, findings, whole)
    with findings.part("Reliability by contrast"):
        _by_contrast(trials, findings, whole)


def _effect_sizes(study: Study, findings: Findings, measures: Sequence[Measure]) -> None:
    trials, pain = study.trials, study.trials.drug_free_pain
    patients = trials.each_patient(~trials.drug)

    def within(values: Floats, other: Floats) -> effects.Effect:
        r = [effects.pearson(values[rows], other[rows]) for rows in patients]
        return effects.one_sample(np.array(r))

    rated = pain & np.isfinite(trials.rating)
    ratings = trials.means(trials.rating, rated)
    sizes: dict[str, Callable[[Measure], effects.Effect]] = {
        _MEAN: lambda m: effects.one_sample(trials.means(m.values - m.baseline, pain)),
        _LEVEL: lambda m: within(m.values, trials.level),
        _WITHIN: lambda m: within(m.values, trials.rating),
        _BETWEEN: lambda m: effects.correlation(trials.means(m.values, rated), ratings),
    }
    rows: list[Row] = []
    for name, size in sizes.items():
        found = [(measure, size(measure)) for measure in measures]
        found = [(m, e) for m, e in found if e.patients >= FEWEST_PATIENTS and np.isfinite(e.d)]
        rows += [{"effect": name, **m.columns, **effect._asdict()} for m, effect in found]
        if not found:
            lack = "stimulus levels (--level)" if name == _LEVEL else "ratings (--rating)"
            findings.lacks(f"Effect size ({name})", f"too few patients have varied {lack}")
    findings.table("effect_sizes", rows)
    whole = [row for row in rows if row["channel"] == WHOLE]
    findings.show(
        [{key: value for key, value in row.items() if key != "channel"} for row in whole],
        "Mean response: to noxious stimuli, above baseline (in µM for the dot product). Within: "
        "the mean of each patient's correlation, over all their trials, with the stimulus level "
        "or the rating. Between: the correlation of patients' mean responses and mean ratings.",
    )
    if maps := {name: _map(study, rows, "d", effect=name) for name in _values(rows, "effect")}:
        findings.figure(
            "Effect sizes of the dot product in each channel.",
            figures.probe_maps(study.layout, maps, "Cohen's d"),
        )
    for name in _values(whole, "measure")[:2]:
        found_in = {row["effect"]: row for row in whole if row["measure"] == name}
        said = [_verdict(effect, row) for effect, row in found_in.items()]
        findings.conclude(f"The {_spoken(name)} {'; '.join(said)}.")


def _verdict(effect: str, row: Row) -> str:
    clear, opposed, unclear = {
        _MEAN: ("rises with", "falls with", "does not clearly respond to"),
    }.get(effect, ("follows", "runs against", "does not clearly follow"))
    verb = (clear if row["d"] > 0 else opposed) if row["p"] <= effects.ALPHA else unclear
    what = {
        _MEAN: "noxious stimuli",
        _LEVEL: "the stimulus level",
        _WITHIN: "a patient's own ratings",
        _BETWEEN: "differences in rating between patients",
    }[effect]
    return f"{verb} {what} (d = {number_text(row['d'])}, {p_text(row['p'])})"


def _between_visits(study: Study, findings: Findings, measures: Sequence[Measure]) -> None:
    trials = study.trials
    visits = trials.retests(trials.pain)

    def retest(measure: Measure) -> Icc:
        means = [trials.means(measure.values, visit) for visit in visits]
        return icc3(np.column_stack(means), averaged=False)

    iccs = _iccs(measures, retest, "noxious trials at two visits")
    drug = any(trials.drug[visit].any() for visit in visits)
    lead = "Between visits" + " (one under the analgesic, which lowers agreement)" * drug
    findings.explain(
        f"Each patient's mean over noxious trials, at {len(visits)} visits. "
        + ("Too few have two without the analgesic." if drug else "None is under an analgesic.")
    )
    _report_iccs(study, findings, "between_visits", "ICC(3,1)", lead, iccs)


def _by_level(trials: Trials, findings: Findings, measures: Sequence[Measure]) -> None:
    first = trials.occasions(~trials.drug & np.isfinite(trials.level))[0]
    scores = {
        f"level {level:g}": (first & (trials.level == level), None)
        for level in np.unique(trials.level[first])
        if len(np.unique(trials.patient[first & (trials.level == level)])) >= FEWEST_PATIENTS
    }
    if len(scores) < 2:
        raise MissingError(f"it needs two levels (--level) shared by {FEWEST_PATIENTS} patients")
    _compare(trials, findings, measures, "level", scores)


def _by_contrast(trials: Trials, findings: Findings, measures: Sequence[Measure]) -> None:
    if not trials.controls:
        raise MissingError("there are no stimuli but the noxious ones")
    first = trials.occasions(~trials.drug)[0]
    pain = first & trials.pain
    contrasts: dict[str, tuple[Flags, Flags | None]] = {"pain against baseline": (pain, None)}
    for name in trials.controls:
        contrasts[f"pain against {name}"] = pain, first & (trials.condition == name)
    _compare(trials, findings, measures, "contrast", contrasts)


def _compare(
    trials: Trials,
    findings: Findings,
    measures: Sequence[Measure],
    factor: str,
    choices: Mapping[str, tuple[Flags, Flags | None]],
) -> None:
    """Split-half ICCs of each choice of trials, less its control trials if it has any."""
    rows: list[Row] = []
    panels: dict[str, dict[str, figures.Estimate]] = {}
    for measure in measures:
        for name, (chosen, control) in choices.items():
            scores = sequences(trials, measure.values, chosen)
            less = None if control is None else sequences(trials, measure.values, control)
            icc, count = split_half(scores, less), float(mean(np.isfinite(scores).sum(axis=1)))
            if icc.patients >= FEWEST_PATIENTS and np.isfinite(icc.icc):
                rows.append(
                    {"measure": measure.name, factor: name, "trials": count} | icc._asdict()
                )
                panels.setdefault(measure.name, {})[name] = figures.Estimate(*icc[:3])
    if not rows:
        raise MissingError(f"too few patients: it needs {FEWEST_PATIENTS} with two trials of each")
    findings.table(f"icc_by_{factor}", rows)
    shown = {name: panels[name] for name in panels if name not in ("cosine", "correlation")}
    counts = ", ".join(f"{n} {c:.1f}" for n, c in {r[factor]: r["trials"] for r in rows}.items())
    findings.figure(
        f"Split-half reliability by {factor}, with 95% intervals. It also rises with the number of "
        + (f"trials per patient: {counts}." if factor == "level" else "trials."),
        figures.icc_intervals(shown, "ICC(3,k)"),
    )


def _iccs(measures: Sequence[Measure], icc: Callable[[Measure], Icc], having: str) -> list[Row]:
    found = [(measure, icc(measure)) for measure in measures]
    require(np.ones(max((each.patients for _, each in found), default=0), bool), having)
    return [
        {**measure.columns, **each._asdict(), "grade": grade(each.icc)}
        for measure, each in found
        if each.patients >= FEWEST_PATIENTS and np.isfinite(each.icc)
    ]


def _report_iccs(
    study: Study, findings: Findings, table: str, kind: str, lead: str, rows: Sequence[Row]
) -> None:
    findings.table(table, rows)
    whole = [row for row in rows if row["channel"] == WHOLE]
    findings.show(
        [{key: value for key, value in row.items() if key != "channel"} for row in whole],
        f"{kind}. Below 0.4 is poor, from 0.6 good, and from 0.75 excellent.",
    )
    local = _values([row for row in rows if row["channel"] != WHOLE], "measure")
    if maps := {name: _map(study, rows, "icc", measure=name).clip(-1) for name in local}:
        findings.figure(
            "Reliability of pattern expression in each channel.",
            figures.probe_maps(study.layout, maps, kind),
        )
    said = [
        f"{row['grade']} for the {_spoken(row['measure'])}, {interval_text(row, 'icc')}"
        for row in whole
        if row["measure"] in (INDEX, "dot product")
    ]
    if said:
        findings.conclude(f"{lead}, reliability by {kind} is {', and '.join(said)}.")


def _map(study: Study, rows: Sequence[Row], key: str, **chosen: str) -> Floats:
    chosen = {"measure": "dot product"} | chosen
    found = {row["channel"]: row[key] for row in rows if chosen.items() <= row.items()}
    return np.array([found.get(name, np.nan) for name in study.layout.names])


def _values(rows: Sequence[Row], key: str) -> list[str]:
    return list(dict.fromkeys(row[key] for row in rows))


def _spoken(measure: str) -> str:
    return measure if measure == INDEX else f"pattern's {measure}"


def _trial_rows(study: Study, measures: Sequence[Measure]) -> list[Row]:
    trials = study.trials
    return [
        {
            "run": study.runs.name[run],
            "onset_s": trials.onset_s[n],
            "measure": name,
            "value": values[n],
        }
        for name, channel, values, _ in measures
        if channel == WHOLE
        for n, run in enumerate(trials.run)
    ]
