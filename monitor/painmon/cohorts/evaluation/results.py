"""What the user asks of an evaluation, and what it finds. `Results` is `results.json`."""

from dataclasses import dataclass
from typing import Any, Literal

from painmon.cohorts.evaluation.paper_tables import PaperTables
from painmon.cohorts.evaluation.scores import PatientRow
from painmon_models.metrics.detection import Detection, ReliabilityBin
from painmon_models.model import RecipeName

TITLES = {
    "uncalibrated": "Uncalibrated",
    "uncalibrated_matched": "Uncalibrated, only those calibrated below",
    "calibrated": "Calibrated",
    "calibrated_armed": "Calibrated, only those with the alert armed",
    "baseline": "Baseline",
    "shuffled_labels": "Shuffled labels",
    "short_channels": "Short channels only",
    "heart_rate": "Heart rate only",
}
"""The conditions, in the order of a report."""
CONTROLS = ("shuffled_labels", "short_channels", "heart_rate")
OTHER_RECIPE: dict[RecipeName, RecipeName] = {"bedside": "paper", "paper": "bedside"}


@dataclass(frozen=True)
class Settings:
    recipe: RecipeName = "bedside"
    pain: tuple[str, ...] = ()
    false_alerts_per_hour: float = 2.0
    seed: int = 0
    paper_chain: bool = False
    """Whether the paper's tables use its offline preprocessing, and not the monitor's."""


@dataclass(frozen=True)
class CohortFacts:
    name: str
    simulated: bool
    patients: int
    folds: int
    tested_on: Literal["theatre", "remaining_runs"]
    noxious_labels: list[str]
    other_labels: list[str]
    """Of the events in the test runs."""


@dataclass(frozen=True)
class Results:
    cohort: CohortFacts
    settings: Settings
    model: dict[str, Any] | None
    """The description of a model that was given, and not trained by folds."""
    detection: dict[str, Detection]
    """By condition. Those that the cohort cannot support are absent."""
    prior: float
    reliability: dict[str, list[ReliabilityBin]]
    verdicts: dict[str, int] | None
    patients: list[PatientRow]
    paper: PaperTables | None
    missing: list[str]
    """What the cohort could not support, and why."""

    def title(self, condition: str) -> str:
        if condition == "baseline":
            return f"Baseline: the {OTHER_RECIPE[self.settings.recipe]} recipe"
        return TITLES[condition]
