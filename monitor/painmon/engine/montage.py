"""Montages as a model stores them, and the choice of one for a model."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from painmon_devices.probe import Montage, Probe
from painmon_devices.profiles import Profile
from painmon_devices.selection import select_montage
from painmon_models.errors import ModelError
from painmon_models.model import Model

_MONTAGE = TypeAdapter(Montage)


def stored(montage: Montage) -> dict[str, Any]:
    fields: dict[str, Any] = _MONTAGE.dump_python(montage, mode="json")
    return fields


def own_montage(model: Model) -> Montage:
    """The montage that a model was calibrated on or, failing that, trained on."""
    fields = model.calibration.montage if model.calibration else model.card.montage
    try:
        return _MONTAGE.validate_python(fields)
    except ValidationError as error:
        raise ModelError("The model's probe is damaged. Restore the model from a copy.") from error


def choose_montage(
    probe: Probe, model: Model, channels: str | None = None, profile: Profile | None = None
) -> Montage:
    """The pairs to monitor: those asked for, the model's own, or a known probe's forehead."""
    return select_montage(probe, channels, profile, own_montage(model))
