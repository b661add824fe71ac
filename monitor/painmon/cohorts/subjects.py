"""Reading a whole cohort through the front end, on every core."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from painmon.cohorts.extraction import response_evidence
from painmon.cohorts.finding import Patient, open_cohort
from painmon.cohorts.parallel import in_parallel
from painmon.cohorts.progress import Progress, silent
from painmon.cohorts.runs import PreparedRun, check_labels, prepare
from painmon_devices.profiles import load_profile
from painmon_models.model import LOW_PASS_HZ
from painmon_models.response import Evidence


class Subject(NamedTuple):
    """A patient, ready to train on. The `bedside` recipe needs the `response_evidence` of runs."""

    code: str
    runs: Sequence[PreparedRun]
    evidence: Evidence | None = None


def load_cohort(
    folder: Path,
    device: str | None,
    channels: str | None,
    pain: Sequence[str],
    with_evidence: bool,
    progress: Progress = silent,
) -> list[Subject]:
    patients = open_cohort(folder, load_profile(device), channels).patients
    jobs = [(patient, pain, with_evidence) for patient in patients]
    cohort = in_parallel(_load, jobs, "Reading patients", progress)
    check_labels((run for subject in cohort for run in subject.runs), pain, str(folder))
    return cohort


def _load(patient: Patient, pain: Sequence[str], with_evidence: bool) -> Subject:
    runs = prepare(patient.runs(), pain, LOW_PASS_HZ)
    return Subject(patient.code, runs, response_evidence(runs) if with_evidence else None)
