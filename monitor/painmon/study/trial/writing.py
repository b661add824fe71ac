"""A trial's four files, written together or not at all."""

from pathlib import Path

from painmon.output.page import write_report
from painmon.study.trial import account
from painmon.study.trial.analysis import Comparison, TrialResults
from painmon.study.trial.report import trial_page
from painmon.study.trial.tables import cases_table, events_table
from painmon.study.trial.whole_trial import AnalysedTrial


def write_trial(folder: Path, trial: AnalysedTrial) -> None:
    results = {
        "analysis": "trial",
        "simulated": trial.simulated,
        "protocol": trial.protocol.name if trial.protocol else None,
        "cases": {case.code: case.files for case in trial.cases},
        "patients": len(trial.analysed),
        "not_analysed": trial.not_analysed,
        "left_out": [file._asdict() for file in trial.left_out],
        "other_files": trial.other_files,
        "without_session": trial.participants.unmatched if trial.participants else [],
        "deviations": {case.code: case.deviations for case in trial.cases if case.deviations},
        "conclusions": account.conclusions(trial),
        "notes": list(account.notes(trial)),
        **(_statistics(trial.results) if trial.results else {}),
    }
    tables = {
        "cases": cases_table(trial.cases, trial.participants, trial.not_analysed),
        "events": events_table(trial.cases, list(trial.tracks)),
    }
    write_report(folder, trial_page(trial), results, tables)


def _statistics(results: TrialResults) -> dict[str, object]:
    plan, effect = results.plan, results.association
    return {
        "missing": results.missing,
        "endpoint": {
            "column": plan.endpoint,
            "role": "exploratory" if plan.unplanned else "primary",
            "arm_column": plan.arm,
            "comparisons": [_comparison(each) for each in results.primary],
            "association": effect
            and {"outcome": plan.outcome, "within_arms": results.within_arms} | effect.row("rho"),
        },
        "pk": {title: each.row("pk") for title, each in results.pk.items()},
        "exploratory": [_comparison(each) for each in results.exploratory],
    }


def _comparison(comparison: Comparison) -> dict[str, object]:
    fields = comparison._asdict()
    result = fields.pop("result")._asdict()
    return {**fields, **result}
