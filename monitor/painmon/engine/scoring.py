"""Readings for a whole recording."""

from collections.abc import Iterable, Iterator

from painmon.engine.controls import StampedControl, Withhold
from painmon.engine.engine import Engine
from painmon.engine.reading import Reading
from painmon.engine.withholding import usual_withhold_s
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
    for sample, control in _withholds(recording) if controls is None else controls:
        readings += run_to(sample)
        engine.apply(control)
    return readings + run_to(None)


def _withholds(recording: Recording) -> Iterator[StampedControl]:
    for key, event in enumerate(recording.events):
        if withhold_s := usual_withhold_s(event.label):
            sample = int(recording.time_s.searchsorted(event.onset_s))
            yield StampedControl(sample, Withhold(key, event.label, event.onset_s + withhold_s))
