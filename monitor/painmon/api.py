"""The public Python API, which `painmon` offers under its own name."""

from os import PathLike
from pathlib import Path
from typing import Any

from painmon.engine import engine
from painmon.engine.engine import Engine as Engine
from painmon.engine.montage import choose_montage as choose_montage
from painmon.engine.reading import Reading as Reading
from painmon.engine.reading import Status as Status
from painmon.pipeline import recipes
from painmon.session.recordings import open_file, refuse_blinded
from painmon_devices.errors import InputError as InputError
from painmon_devices.files import from_mne
from painmon_devices.profiles import load_profile
from painmon_devices.recording import Chunk as Chunk
from painmon_devices.recording import Recording
from painmon_models.errors import ModelError as ModelError
from painmon_models.model import Model


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """Read a model.

    Parameters
    ----------
    path : path-like or None
        A file from `train` or `calibrate`. None gives the pretrained model.

    Returns
    -------
    Model
    """
    return recipes.load_model(None if path is None else Path(path))


def read_recording(
    path: str | PathLike[str], device: str | None = None, *, unblind: bool = False
) -> Recording:
    """Read a recording or a session. `device` is a profile's name or TOML file.

    A blinded case needs `unblind`, since any `Engine` would turn its light into probabilities.
    """
    refuse_blinded([Path(path)], unblind, "unblind=True")
    return open_file(Path(path), load_profile(device)).recording


def score(
    signal: Recording | Any,
    model: Model | None = None,
    channels: str | None = None,
    *,
    unblind: bool = False,
) -> list[Reading]:
    """One reading a second for a `Recording`, or for an MNE `Raw` of light, density or haemoglobin.

    `channels` is spelled as on the command line, and is needed if no profile knows the probe.
    A `Raw` that MNE read from a blinded case's export needs `unblind`.
    """
    sources = getattr(signal, "filenames", [])
    refuse_blinded((Path(name) for name in sources if name), unblind, "unblind=True")
    recording = signal if isinstance(signal, Recording) else from_mne(signal)
    model = model or load_model()
    return engine.score(recording, model, choose_montage(recording.info.probe, model, channels))
