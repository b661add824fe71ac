"""Version 1 to 2: what only one recipe understands moves into that recipe's own fields."""

from typing import Any


def upgrade(model: dict[str, Any]) -> None:
    recipe, matched_threshold = model["recipe"], model["card"].pop("matched_threshold")
    recipe["window_s"] = 20
    if recipe["components"] is None:
        del recipe["components"]
    else:
        recipe["matched_threshold"] = matched_threshold
    if calibration := model["calibration"]:
        calibration["learnt"] = {name: calibration.pop(name) for name in ("response", "noise")}
