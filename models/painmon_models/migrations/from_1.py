"""Version 1 to 2: what only one recipe understands moves into that recipe's own fields.

A `bedside` model keeps its response, and a calibration the patient's own response and their noise.
Its classifier weighed features that no longer exist, so it becomes one that weighs the evidence
for that same response.
"""

import math
from typing import Any

import numpy as np

from painmon_models.arrays import Floats
from painmon_models.model import checked_array

_WEIGHTS, _LEAST_SCALE = (1.0, 0.3), 0.2
_LIMIT_EVIDENCE = 2.4  # gives under 2 false alerts an hour, in simulated and in real noise
_EVERYWHERE_MM = 1e6  # version 1's patterns did not fade towards the edges of the probe
_OLD_TERMS, _KEPT_TERMS = 7, 4
_SUM_KEEPS = (math.exp(-1 / 5), math.exp(-1 / 20))
_NOISE_WORTH_S = 100.0  # the sums' covariance is known only in part, so the case soon outweighs it
_KNOWN_TO = 0.15  # a patient's response counts as measured to this share of its size


def upgrade(model: dict[str, Any]) -> None:
    recipe, card, calibration = model["recipe"], model["card"], model["calibration"]
    recipe["window_s"] = 20
    del card["matched_threshold"]
    if recipe["components"] is None:
        del recipe["components"]
        return
    if calibration and len(calibration["cohort_membership"]) > len(model["classifier"]["theta"]):
        raise ValueError("its calibration does not fit its weights")
    hbo_um = float(np.abs(checked_array(recipe["components"])[0, :, 0, 0]).max())
    recipe["settings"] = {
        "memory_s": recipe.pop("memory_s"),
        "reach_mm": _EVERYWHERE_MM,
        "typical_um": max(hbo_um, 0.2),
    }
    prior_logit = math.log(card["prior"] / (1 - card["prior"]))
    # The weights are scaled so that the card's limit and prior both keep their meaning.
    limit = min(max(card["threshold"], 0.01), 0.99)
    scale = max((math.log(limit / (1 - limit)) - prior_logit) / _LIMIT_EVIDENCE, _LEAST_SCALE)
    model["classifier"] = {
        "mean": [0, 0],
        "scale": [1, 1],
        "theta": [[*(scale * weight for weight in _WEIGHTS), prior_logit]],
        "gamma": [np.diag([0.02, 0, 0]).tolist()],
        "membership": [1],
    }
    if calibration:
        response, noise = calibration.pop("response"), calibration.pop("noise")
        calibration["threshold"], calibration["cohort_membership"] = card["threshold"], [1]
        calibration["learnt"] = {
            "trials": response and _trials(hbo_um * checked_array(response), calibration["trials"]),
            "noise": noise
            and _noise(checked_array(noise["covariance"]), checked_array(noise["seconds"])),
        }


def _trials(response_um: Floats, count: int) -> dict[str, Any]:
    """Trials that would each have shown this very response."""
    count = min(count, 12)
    precision = 1 / (count * (_KNOWN_TO * np.abs(response_um).max()) ** 2)
    return {
        "score": [(precision * response_um).tolist()] * count,
        "information": [(precision * np.eye(len(response_um))).tolist()] * count,
    }


def _noise(covariance: Floats, seconds: Floats) -> dict[str, Any]:
    """From six lags to three and two weighted sums, whose older parts are taken as independent."""
    if (seconds < 0).any():
        raise ValueError("holds a negative variance")
    count, lag = len(seconds), np.arange(_OLD_TERMS)
    sums = [(lag > 0) * keep ** (lag - 1.0) for keep in _SUM_KEEPS]
    terms = np.kron(np.vstack([np.eye(_OLD_TERMS)[:_KEPT_TERMS], *sums]), np.eye(count))
    products, older = np.outer(_SUM_KEEPS, _SUM_KEEPS), np.zeros((_KEPT_TERMS + 2,) * 2)
    older[_KEPT_TERMS:, _KEPT_TERMS:] = products ** (_OLD_TERMS - 1) / (1 - products)
    converted = terms @ covariance @ terms.T + np.kron(older, covariance[:count, :count])
    return {
        "covariance": converted.tolist(),
        "seconds": (seconds * _NOISE_WORTH_S / max(seconds.max(), _NOISE_WORTH_S)).tolist(),
    }
