"""The demo's operation: what happens to the simulated patient, and what the visitor is told."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from painmon.cohorts.calibrate import calibrate
from painmon.cohorts.finding import Run
from painmon_devices.probe import Montage
from painmon_devices.recording import Event
from painmon_devices.simulator import Simulator, make_patient, simulate
from painmon_devices.simulator.faults import Lifted, Vasopressor
from painmon_devices.simulator.protocols import protocol
from painmon_devices.simulator.response import INNOCUOUS, NOXIOUS, STIMULUS_S
from painmon_models.model import Model
from painmon_models.model_file import load

CASE_CODE = "DEMO"
BASELINE_S = 60.0
"""Sent ahead in one burst, so that there is a reading at once."""

PATIENT = replace(make_patient("demo", responder=True), response_um=0.7, background_um=0.4)
_LIFT_S, _DRUG_S, _WITHHOLD_S = 160.0, 215.0, 180.0
_AFTERWARDS_S, _EVERY_S = 420.0, 75.0


@dataclass(frozen=True)
class DemoStep:
    """From `time_s` the caption shows. A scene may mark an event and give a stimulus."""

    time_s: float
    caption: str
    event: str = ""
    stimulus: str = ""
    withhold_s: float = 0.0


def scenes() -> Iterator[DemoStep]:
    """Three minutes from the end of the baseline, then a stimulus now and then, for ever."""
    yield DemoStep(
        0, "A simulated, calibrated patient at rest. Responses are far larger than real."
    )
    yield DemoStep(66, "Intubation is noxious. A response takes about 20 s.", "intubation", NOXIOUS)
    yield DemoStep(94, "The response has passed. Its alert stays until it is acknowledged.")
    yield DemoStep(105, "A light touch, which is innocuous: expect no alert.", INNOCUOUS, INNOCUOUS)
    yield DemoStep(130, "Incision, which is noxious.", "incision", NOXIOUS)
    yield DemoStep(_LIFT_S, "An optode lifts. The monitor names it, and carries on with the rest.")
    yield DemoStep(_LIFT_S + 20, "It is reseated. Its channels return after 20 s of clean signal.")
    words = "A vasopressor mimics pain, so marking it withholds the number."
    yield DemoStep(_DRUG_S, words, "vasopressor", withhold_s=_WITHHOLD_S)
    yield DemoStep(_DRUG_S + 25, "That was the tour. Try the other pages while the drug wears off.")
    for number in count():
        kind = INNOCUOUS if number % 3 == 2 else NOXIOUS
        words = f"The operation goes on. The last stimulus was {kind}."
        yield DemoStep(_AFTERWARDS_S + _EVERY_S * number, words, kind, kind)


def theatre() -> Simulator:
    """The patient, living through `scenes`."""
    stimuli = (Event(s.time_s, s.stimulus, STIMULUS_S) for s in scenes() if s.stimulus)
    return Simulator(PATIENT, stimuli, [Lifted(_LIFT_S, 20, "S1"), Vasopressor(_DRUG_S)])


def calibrated_model() -> Model:
    """The pretrained model, calibrated on the patient's earlier runs as any other would be."""
    runs = []
    for number, task in enumerate(("rest", "electrical"), 1):
        recording = simulate(PATIENT, *protocol(task), run=number)
        probe = recording.info.probe
        runs.append(Run(recording, Montage(probe, tuple(range(len(probe.pairs)))), task, task))
    return calibrate(load(), runs, [NOXIOUS], CASE_CODE).model
