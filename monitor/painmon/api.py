"""The public Python API, which `painmon` offers under its own name."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from painmon.cohorts.finding import Cohort, Loaded, Patient, Source, open_cohort, open_source
from painmon.engine import montage
from painmon.engine.engine import Engine as Engine
from painmon.engine.reading import Reading as Reading
from painmon.engine.reading import Status as Status
from painmon.output.gate import check_output, check_output_folder, write_model
from painmon.pipeline import recipes
from painmon.review.frames import Readings as Readings
from painmon.review.frames import responses_frame
from painmon.review.rescoring import Scoring
from painmon.session.recordings import refuse_blinded
from painmon_devices.errors import InputError as InputError
from painmon_devices.files.sidecars import stem_of
from painmon_devices.probe import Montage, Probe
from painmon_devices.profile import Profile
from painmon_devices.profiles import load_profile
from painmon_devices.recording import Chunk as Chunk
from painmon_devices.recording import Recording
from painmon_models.errors import ModelError as ModelError
from painmon_models.model import Model

if TYPE_CHECKING:
    from mne.io import BaseRaw
    from pandas import DataFrame

PathName: TypeAlias = str | PathLike[str]
Signal: TypeAlias = "PathName | Recording | BaseRaw"
Signals: TypeAlias = "Signal | Iterable[Signal]"
Patients: TypeAlias = "PathName | Mapping[str, Signals] | Iterable[Signals]"
Names: TypeAlias = str | Iterable[str] | None

_UNBLIND = "unblind=True"


def load_model(path: PathName | None = None) -> Model:
    """Read a model.

    Parameters
    ----------
    path : path-like or None
        A file from `save_model` or the commands. None gives the pretrained model.

    Returns
    -------
    Model
    """
    return recipes.load_model(_path(path))


def save_model(model: Model, path: PathName) -> Path:
    """Write a model. It never replaces a recording, a session or another case's calibration.

    Parameters
    ----------
    model : Model
    path : path-like
        By custom, ending in `.painmodel`.

    Returns
    -------
    Path
        The file written.
    """
    check_output(Path(path), makes="a model")
    write_model(Path(path), model)
    return Path(path)


def read_recording(
    path: Signal,
    device: PathName | None = None,
    *,
    events: PathName | None = None,
    unblind: bool = False,
) -> Recording:
    """Read a recording or a session.

    Parameters
    ----------
    path : path-like or mne.io.Raw
    device, events, unblind
        As for `score`.

    Returns
    -------
    Recording
        With `info`, `time_s`, `values` (sample, pair, wavelength), `events` and `chunks(n)`.
    """
    return open_source(_source(path, unblind), _profile(device), _path(events)).recording


def choose_montage(probe: Probe, model: Model | PathName, channels: Names = None) -> Montage:
    """Choose the pairs to monitor.

    Parameters
    ----------
    probe : Probe
        A recording's `info.probe`.
    model, channels
        As for `score`.

    Returns
    -------
    Montage
        For `Engine`.
    """
    return montage.choose_montage(probe, _model(model) or load_model(), _listed(channels))


def score(
    signal: Signal,
    model: Model | PathName | None = None,
    channels: Names = None,
    *,
    pain: Names = None,
    learn: bool = True,
    device: PathName | None = None,
    events: PathName | None = None,
    unblind: bool = False,
) -> Readings:
    """Give the readings that the monitor would have shown, as `painmon score` does.

    Parameters
    ----------
    signal : path-like, mne.io.Raw or Recording
        Light, optical density or haemoglobin, unfiltered. The path may be a session's.
    model : Model, path-like or None
        None is a session's own model, or else the pretrained one.
    channels : str, list of str or None
        Sources, pairs or MNE's channel names, as for `--channels`. None is a known forehead.
    pain : str, list of str or None
        Labels of noxious events, beyond `noxious`, the monitor's own and the model's.
    learn : bool
        Whether to learn the patient from those events.
    device : str, path-like or None
        A device profile's name or TOML file.
    events : path-like or None
        A table of events, in place of the signal's own stimuli.
    unblind : bool
        Needed for a blinded case or its export, whose signal would give away its probabilities.

    Returns
    -------
    Readings
        A list with a `Reading` for each second, and a method `to_data_frame`.
    """
    scoring = _scoring(model, channels, device, events, pain, learn)
    return Readings(scoring.score_alone(_source(signal, unblind)).readings)


def responses(
    signal: Signal,
    model: Model | PathName | None = None,
    channels: Names = None,
    *,
    pain: Names = None,
    device: PathName | None = None,
    events: PathName | None = None,
    unblind: bool = False,
) -> "DataFrame":
    """Measure the response to each noxious event, as `painmon score --responses` does.

    Parameters
    ----------
    signal, model, channels, pain, device, events, unblind
        As for `score`.

    Returns
    -------
    pandas.DataFrame
        `onset_s`, `duration_s`, `label`, and the fall in HbO, `size_um`, with its 90% interval
        from `low_um` to `high_um`. These three are NaN if it cannot be measured.
    """
    scored = _scoring(model, channels, device, events, pain).score_alone(_source(signal, unblind))
    return responses_frame(scored.learning.responses)


def haemoglobin(
    signal: Signal,
    channels: Names = None,
    *,
    device: PathName | None = None,
    events: PathName | None = None,
    unblind: bool = False,
) -> "BaseRaw":
    """Give HbO and HbR as the monitor processes them, less its filter's delay.

    Parameters
    ----------
    signal, device, events, unblind
        As for `score`.
    channels : str, list of str or None
        As for `score`, but None is the whole probe.

    Returns
    -------
    mne.io.Raw
        Molar, at 2 Hz. Its annotations are the events and the `BAD_` spans, and `info["bads"]`
        lists the dead pairs.
    """
    from painmon.review.haemoglobin import process, to_mne

    source = _source(signal, unblind)
    return to_mne(process(source, _profile(device), _listed(channels), _path(events)))


def calibrate(
    signals: Signals,
    model: Model | PathName | None = None,
    channels: Names = None,
    *,
    case: str | None = None,
    pain: Names = None,
    device: PathName | None = None,
    events: PathName | None = None,
    seed: int = 0,
) -> Model:
    """Personalise a model for one patient, as `painmon calibrate` does.

    Parameters
    ----------
    signals : a signal, or a list of them
        One patient's rest and stimulus runs. Each is as for `score`.
    model : Model, path-like or None
        The cohort's model. None is the pretrained one.
    channels, device
        As for `score`.
    case : str or None
        The case code, without which the model can score but not monitor. A session has its own.
    pain : str, list of str or None
        The labels of noxious events. None is `noxious`.
    events : path-like or None
        A table of events for the last run that is not named as rest.
    seed : int

    Returns
    -------
    Model
        Its `calibration` has the `verdict`, `p_value` and `summary`.
    """
    from painmon.cohorts import calibrate as calibrating
    from painmon.cohorts.calibration_files import case_of, open_runs

    sources, cohort_model = _sources(signals, "run", unblind=True), _model(model) or load_model()
    case = case_of([source for source in sources if isinstance(source, Path)], case)
    runs = open_runs(sources, cohort_model, _text(device), _listed(channels), _path(events))
    return calibrating.calibrate(cohort_model, runs, _names(pain), case, seed).model


def train(
    cohort: Patients,
    *,
    recipe: str = "bedside",
    pain: Names = None,
    real_pain: bool = False,
    false_alerts: float = 2.0,
    channels: Names = None,
    device: PathName | None = None,
    seed: int = 0,
) -> Model:
    """Fit a cohort model, as `painmon train` does.

    Parameters
    ----------
    cohort : path-like, dict or list
        A cohort's folder; or each patient's signal or list of signals, in a list or by code.
    recipe : str
        `bedside`, or `paper` for the published method.
    pain, seed
        As for `calibrate`.
    real_pain : bool
        Declares that these are recordings of real pain, so that a good model may arm the alert.
    false_alerts : float
        Allowed per quiet hour. It sets the alert limit.
    channels, device
        As for `score`.

    Returns
    -------
    Model
        Its `card` has the `held_out_auc` and the `threshold`.
    """
    from painmon.cohorts import train as fitting

    found = _cohort(cohort, _profile(device), _listed(channels), known=None, unblind=True)
    training = fitting.Training(
        name=found.folder.resolve().name,
        recipe=recipes.new_recipe(recipe),
        pain=_names(pain),
        real_pain=real_pain,
        false_alerts_per_hour=_rate(false_alerts),
        seed=seed,
    )
    return fitting.train(fitting.read_cohort(found, training), training)


def evaluate(
    cohort: Patients,
    model: Model | PathName | None = None,
    *,
    out: PathName | None = None,
    recipe: str = "bedside",
    pain: Names = None,
    false_alerts: float = 2.0,
    paper_chain: bool = False,
    score_from: float | None = None,
    quick: bool = False,
    channels: Names = None,
    device: PathName | None = None,
    seed: int = 0,
    unblind: bool = False,
) -> dict[str, Any]:
    """Validate a recipe or a model on a cohort, as `painmon evaluate` does.

    Parameters
    ----------
    cohort, recipe, pain, false_alerts, seed
        As for `train`.
    model : Model, path-like or None
        A model to test as it is. None trains `recipe` by folds over patients.
    out : path-like or None
        A folder for `report.html` and `results.json`.
    paper_chain : bool
        Whether the paper's tables use its offline preprocessing.
    score_from : float or None
        The second from which theatre runs are scored. None leaves it to the cohort.
    quick : bool
        Leave out the baseline, the controls and the paper's tables, which take most of the time.
    channels, device, unblind
        As for `score`.

    Returns
    -------
    dict
        What `results.json` holds.
    """
    from painmon.cohorts.evaluation import evaluate as evaluation
    from painmon.cohorts.evaluation import report
    from painmon.cohorts.evaluation.design import BASELINE_S
    from painmon.cohorts.evaluation.results import EvaluationSettings

    if score_from is not None and not score_from >= BASELINE_S:
        raise InputError(f"score_from is {score_from}. Give {BASELINE_S:g} s or more.")
    if out is not None:
        check_output_folder(Path(out))
    given = _model(model)
    known = montage.own_montage(given) if given else None
    found = _cohort(cohort, _profile(device), _listed(channels), known, unblind)
    refuse_blinded(found.paths, unblind, _UNBLIND)
    settings = EvaluationSettings(
        recipe=recipe,
        pain=_names(pain),
        false_alerts_per_hour=_rate(false_alerts),
        seed=seed,
        paper_chain=paper_chain,
        score_from_s=score_from,
        comparisons=not quick,
    )
    results = evaluation.evaluate(found, settings, given)
    if out is not None:
        report.write(results, Path(out))
    return report.as_dict(results)


def _scoring(
    model: Model | PathName | None,
    channels: Names,
    device: PathName | None,
    events: PathName | None,
    pain: Names,
    learn: bool = True,
) -> Scoring:
    return Scoring(
        model=_model(model),
        device=_text(device),
        channels=_listed(channels),
        events=_path(events),
        pain=_names(pain),
        learn=learn,
    )


def _is_signal(value: object) -> bool:
    return isinstance(value, str | PathLike | Recording) or hasattr(value, "annotations")


def _source(signal: Signal, unblind: bool, name: str = "The signal") -> Source:
    if not _is_signal(signal):
        raise InputError(
            f"A signal is a path, an MNE Raw or a recording, and this is a {type(signal).__name__}."
        )
    if isinstance(signal, Recording):
        return Loaded(signal, name)
    if isinstance(signal, str | PathLike):
        refuse_blinded([Path(signal)], unblind, _UNBLIND)
        return Path(signal)
    files = [Path(file) for file in signal.filenames if file]
    refuse_blinded(files, unblind, _UNBLIND)
    return Loaded(signal, stem_of(files[0]) if files else name)


def _sources(signals: Signals, name: str, unblind: bool) -> list[Source]:
    listed: Any = [signals] if _is_signal(signals) or not isinstance(signals, Iterable) else signals
    if sources := [_source(each, unblind, f"{name} {n}") for n, each in enumerate(listed, 1)]:
        return sources
    raise InputError("The list of signals is empty. Give at least one.")


def _cohort(
    cohort: Patients,
    profile: Profile | None,
    channels: str | None,
    known: Montage | None,
    unblind: bool,
) -> Cohort:
    if isinstance(cohort, str | PathLike):
        return open_cohort(Path(cohort), profile, channels, known)
    if _is_signal(cohort) or not isinstance(cohort, Iterable):
        raise InputError("A cohort is a folder, or a list or dict of its patients' signals.")
    coded = cohort.items() if isinstance(cohort, Mapping) else enumerate(cohort, 1)
    patients = (
        Patient(
            code=str(code),
            columns={},
            paths=tuple(_sources(signals, f"patient {code}, run", unblind)),
            profile=profile,
            channels=channels,
            known=known,
        )
        for code, signals in coded
    )
    return Cohort(Path("the cohort"), tuple(patients))


def _model(model: Model | PathName | None) -> Model | None:
    return model if model is None or isinstance(model, Model) else load_model(model)


def _rate(false_alerts: float) -> float:
    if not false_alerts >= 0:
        raise InputError(f"false_alerts is {false_alerts}. Give a number an hour, from 0.")
    return false_alerts


def _names(names: Names) -> tuple[str, ...]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return tuple(map(str, names))
    return () if names is None else (str(names),)


def _listed(channels: Names) -> str | None:
    return None if channels is None else ",".join(_names(channels))


def _path(path: PathName | None) -> Path | None:
    return None if path is None else Path(path)


def _text(path: PathName | None) -> str | None:
    return None if path is None else str(Path(path))


def _profile(device: PathName | None) -> Profile | None:
    return load_profile(_text(device))
