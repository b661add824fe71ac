"""What can change the engine in mid-case. Recorded with their sample, they make replay exact."""

from dataclasses import dataclass
from typing import NamedTuple

from painmon_models.model import Model


@dataclass(frozen=True)
class NewBaseline:
    """Forget the patient's noise and learn it again, as after induction."""


@dataclass(frozen=True)
class UseModel:
    """Score with another model from now on, at that model's own alert limit."""

    model: Model


@dataclass(frozen=True)
class Withhold:
    """Give no number until `until_s`. A later control with the same key replaces this one."""

    key: int
    reason: str
    until_s: float


@dataclass(frozen=True)
class SetLimit:
    """Alert above this probability."""

    limit: float


Control = NewBaseline | UseModel | Withhold | SetLimit


class StampedControl(NamedTuple):
    """A control that took effect once the engine had been given `sample` samples."""

    sample: int
    control: Control
