"""Readings for a whole recording."""

from collections.abc import Iterable

from painmon.engine.controls import StampedControl
from painmon.engine.engine import Engine
from painmon.engine.reading import Reading
from painmon.engine.withholding import withholds
from painmon_devices.probe import Montage
from painmon_devices.recording import Chunk, Recording
from painmon_models.model import Model


def score(
    recording: Recording,
    model: Model,
    montage: Montage,
    controls: Iterable[StampedControl] | None = None,
) -> list[Reading]:
    """Exactly the readings that the live monitor gives for these samples and controls.

    With no `controls`, the recording's own vasopressor, dye and tilt events withhold the number.
    """
    engine = Engine(model, montage, recording.info.quantity)

    def run_to(stop: int | None) -> list[Reading]:
        part = slice(engine.samples_seen, stop)
        return engine.step(Chunk(recording.time_s[part], recording.values[part]))

    readings = []
    for sample, control in stamped_withholds(recording) if controls is None else controls:
        readings += run_to(sample)
        engine.apply(control)
    return readings + run_to(None)


def stamped_withholds(recording: Recording) -> list[StampedControl]:
    """The controls that the recording's vasopressor, dye and tilt events would give live."""
    return [
        StampedControl(int(recording.time_s.searchsorted(onset_s)), control)
        for onset_s, control in withholds(recording)
    ]
