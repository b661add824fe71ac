"""A model: its recipe, its weights, what it was trained on, and any patient's calibration."""

from enum import StrEnum
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

RESPONSE_SHAPE = (20, 2, 4)
"""A response's axes: seconds since onset, HbO or HbR, and spatial pattern. Its unit is uM."""
PAPER_FEATURES = 80
LOW_PASS_HZ = 0.5
ARMING_AUC = 0.75
_LARGEST = 1e30


def _frozen_array(value: Any) -> NDArray[np.float64]:
    try:
        array = np.array(value, np.float64, order="C")
    except (TypeError, OverflowError) as error:
        raise ValueError("is not an array of numbers") from error
    if not (np.abs(array) < _LARGEST).all():
        raise ValueError("holds a number that is not finite, or absurdly large")
    array.flags.writeable = False
    return array


def _are_shares(array: NDArray[np.float64]) -> bool:
    return bool((array >= 0).all() and abs(array.sum() - 1) <= 1e-6)


Array = Annotated[
    NDArray[np.float64],
    PlainValidator(_frozen_array),
    PlainSerializer(np.ndarray.tolist, when_used="json"),
]
Share = Annotated[float, Field(ge=0, le=1)]
RecipeName = Literal["bedside", "paper"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Pydantic compares field by field, which arrays cannot do.
    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, type(self)) and self.model_dump_json() == other.model_dump_json()
        )

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class Recipe(_Part):
    """How light becomes features."""

    name: RecipeName
    low_pass_hz: float = Field(default=LOW_PASS_HZ, ge=0.1, le=1)
    baseline_s: int = Field(default=45, ge=30, le=600)
    """Clean signal needed before the first reading."""
    memory_s: float = Field(default=1500, ge=60)
    """The time constant with which the patient's noise is forgotten."""
    components: Array | None = None
    """`bedside` only, (component, *RESPONSE_SHAPE): the cohort's mean response, then the ways in
    which patients depart from it, each one standard deviation long."""

    @property
    def features(self) -> int:
        return PAPER_FEATURES if self.components is None else len(self.components) + 2

    @model_validator(mode="after")
    def _check(self) -> Self:
        shape = () if self.components is None else self.components.shape
        if shape[1:] != (RESPONSE_SHAPE if self.name == "bedside" else ()) or 0 in shape:
            raise ValueError("its response components do not fit its recipe")
        return self


class Classifier(_Part):
    """HBLR's posterior. A window's features are standardised and followed by a 1."""

    mean: Array
    scale: Array
    theta: Array
    """(cluster, feature + 1)"""
    gamma: Array
    """(cluster, feature + 1, feature + 1)"""
    membership: Array
    """(cluster,): the cohort's shares, or a calibrated patient's memberships."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        clusters, columns = self.membership.size, self.mean.size + 1
        shapes = [a.shape for a in (self.mean, self.scale, self.theta, self.gamma, self.membership)]
        row = (columns - 1,)
        if shapes != [row, row, (clusters, columns), (clusters, columns, columns), (clusters,)]:
            raise ValueError("its weights differ in shape")
        if (self.scale <= 0).any() or (np.linalg.eigvalsh(self.gamma) < -1e-9).any():
            raise ValueError("holds a negative variance")
        if not _are_shares(self.membership):
            raise ValueError("its memberships are not shares")
        return self


class Card(_Part):
    """What the model was trained on, and how far it can be trusted."""

    trained_on: str
    simulated: bool
    real_pain: bool
    """Whether the user declared the cohort to be recordings of real pain."""
    patients: int
    trials: int
    pain_labels: tuple[str, ...]
    prior: float = Field(gt=0, lt=1)
    """The share of windows that the probabilities assume to be painful."""
    held_out_auc: Share | None
    threshold: Share
    false_alerts_per_hour: float | None
    """At `threshold`, in held-out patients. None if the cohort had too little quiet time."""
    matched_threshold: float | None
    """`bedside` only: the matched filter's output that gives the same rate of false alerts."""
    prior_variance: float
    montage: dict[str, Any]
    """The probe and the pairs it was trained on."""
    software: str


class Verdict(StrEnum):
    PERSONALISED = "personalised"
    COHORT = "cohort"
    NO_RESPONSE = "no_response"


class Noise(_Part):
    """A patient's noise, as the `bedside` recipe learnt it."""

    covariance: Array
    seconds: Array
    """How much signal each input's rows of `covariance` rest on."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        rounding = 1e-9 * np.abs(self.covariance).max()
        if (self.seconds < 0).any() or np.linalg.eigvalsh(self.covariance).min() < -rounding:
            raise ValueError("holds a negative variance")
        return self


class Calibration(_Part):
    """What calibrating on one patient found."""

    case_code: str | None
    verdict: Verdict
    summary: str
    p_value: Share
    trials: int
    simulated: bool
    threshold: Share
    """The probability that gives the card's rate of false alerts with this patient's weights."""
    montage: dict[str, Any]
    cohort_membership: Array
    """The cohort's shares, from which any later calibration starts."""
    response: Array | None = None
    """(component,): the patient's own response, if the last cluster is theirs alone."""
    noise: Noise | None = None


class Model(_Part):
    recipe: Recipe
    classifier: Classifier
    card: Card
    calibration: Calibration | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.classifier.mean.size != self.recipe.features:
            raise ValueError("its weights do not fit its recipe")
        if self.calibration is None:
            return self
        own, shares = self.calibration.response, self.calibration.cohort_membership
        if self.recipe.components is None or (
            own is not None and own.shape != (len(self.recipe.components),)
        ):
            raise ValueError("its calibration does not fit its recipe")
        if shares.shape != (len(self.membership) - (own is not None),) or not _are_shares(shares):
            raise ValueError("its calibration does not fit its weights")
        return self

    @property
    def threshold(self) -> float:
        """The pain alert's default limit."""
        return (self.calibration or self.card).threshold

    @property
    def membership(self) -> tuple[float, ...]:
        return tuple(self.classifier.membership.tolist())

    @property
    def armed(self) -> bool:
        """Whether there is evidence enough to raise pain alerts."""
        return self._arming()[0]

    @property
    def arming_reason(self) -> str:
        return self._arming()[1]

    def _arming(self) -> tuple[bool, str]:
        card = self.card
        if self.calibration:
            if self.calibration.verdict is Verdict.NO_RESPONSE:
                return False, "Calibration found no response"
            return True, "Calibration found a response"
        if card.simulated:
            return False, "Not calibrated, and the model was trained on simulation"
        if not card.real_pain:
            return False, "Not calibrated, and the model's cohort is not declared real pain data"
        if card.held_out_auc is None or card.held_out_auc < ARMING_AUC:
            return False, f"Not calibrated, and the model's held-out AUC is under {ARMING_AUC}"
        return True, f"Trained on real pain, with a held-out AUC of {card.held_out_auc:.2f}"

    def describe(self) -> dict[str, Any]:
        """The facts a user wants, as JSON can hold them."""
        arrays = {"montage", "cohort_membership", "response", "noise"}
        calibration = self.calibration and self.calibration.model_dump(mode="json", exclude=arrays)
        return {
            "recipe": self.recipe.name,
            **self.card.model_dump(mode="json", exclude={"montage", "matched_threshold"}),
            "threshold": self.threshold,
            "membership": [round(share, 3) for share in self.membership],
            "calibration": calibration,
            "armed": self.armed,
            "arming_reason": self.arming_reason,
        }
