"""What a recipe's feature stage must do, and which stage each recipe has."""

from collections.abc import Callable
from typing import Protocol

from painmon.pipeline.arrays import Flags, Floats
from painmon.pipeline.recipes.bedside.stage import BedsideFeatures
from painmon.pipeline.recipes.paper.stage import PaperFeatures
from painmon_devices.probe import Montage
from painmon_models.model import Recipe


class FeatureStage(Protocol):
    width: int
    """How many features a window has."""
    clean_s: int
    needed_s: int
    """The baseline is complete once `clean_s` reaches this."""
    unstable: bool

    def step(
        self, haemoglobin_um: Floats, weight: Floats, trusted: Flags, learn: bool
    ) -> Floats | None:
        """Take one of `Seconds`. Return the features of the window that it ends, if ready.

        Only seconds with `learn` count towards the baseline and teach the stage about noise.
        """


_STAGES: dict[str, Callable[[Recipe, Montage], FeatureStage]] = {
    "bedside": BedsideFeatures,
    "paper": PaperFeatures,
}


def feature_stage(recipe: Recipe, montage: Montage) -> FeatureStage:
    """A new stage for the recipe, which knows nothing of the patient yet."""
    return _STAGES[recipe.name](recipe, montage)
