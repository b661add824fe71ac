"""What can change the engine in mid-case. Recorded with their sample, they make replay exact."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from painmon.engine.marks import Mark, Marks
from painmon_devices.files.quality_marks import withholding_spans
from painmon_devices.recording import Recording
from painmon_models.model import Model


@dataclass(frozen=True)
class NewBaseline:
    """Forget the patient's noise and learn it again, as after induction."""


@dataclass(frozen=True)
class UseModel:
    """Score with another model from now on, at that model's own alert limit."""

    model: Model


@dataclass(frozen=True)
class SetLimit:
    """Alert above this probability."""

    limit: float


@dataclass(frozen=True)
class AutomaticLimit:
    """Undo `SetLimit`: alert at the model's own limit, which follows the patient's noise."""


@dataclass(frozen=True)
class Learn:
    """Whether to learn the patient from marked noxious events. Either way, each is measured."""

    enabled: bool = True
    labels: tuple[str, ...] = ()
    """Noxious labels beyond the usual ones and the model's own."""


Control = NewBaseline | UseModel | Mark | SetLimit | AutomaticLimit | Learn


class StampedControl(NamedTuple):
    """A control that took effect once the engine had been given `sample` samples."""

    sample: int
    control: Control
    time_s: float = 0.0
    """The time of the last of those samples."""


def event_controls(recording: Recording) -> list[StampedControl]:
    """A recording's events as marks. Each acts from its onset, so all can be given at the start."""
    events = [*recording.events, *withholding_spans(recording)]
    return [StampedControl(0, mark) for mark in Marks(events).in_order]


def rescoring_controls(
    stored: Iterable[StampedControl],
    *,
    corrected: Iterable[StampedControl] | None,
    other_model: bool,
    pain: tuple[str, ...],
    learn: bool = True,
) -> Iterator[StampedControl]:
    """A session's controls, with any `corrected` marks in place of its own, and more labels."""
    yield from corrected or ()
    for stamped in (StampedControl(0, Learn()), *stored):
        match stamped.control:
            case Learn(enabled, labels):
                yield stamped._replace(control=Learn(enabled and learn, labels + pain))
            case Mark() if corrected is not None:
                pass
            case UseModel() if other_model:
                pass
            case _:
                yield stamped
