"""Compiling every kernel before a case, so that none compiles in the middle of one."""

import logging
from functools import cache
from typing import Any

import numpy as np
from numba.core import event

from painmon.engine.engine import Engine
from painmon.engine.montage import own_montage
from painmon.pipeline.paper import PaperFeatures
from painmon_devices.recording import Chunk
from painmon_models.model_file import load

_log = logging.getLogger(__name__)


class _Announcer(event.Listener):
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            _log.info("Compiling for this computer. This happens once, and takes up to a minute.")
        self.said = True

    def on_end(self, _: Any) -> None:
        pass


@cache
def warm_up() -> None:
    """Run each kernel once, which loads it from numba's cache or compiles it and says so."""
    model = load()
    montage = own_montage(model)
    time_s = np.arange(3 * model.recipe.baseline_s + 30) / 3
    light = 1 + np.random.default_rng(0).random((len(time_s), len(montage.probe.pairs), 2)) / 100
    with event.install_listener("numba:compile", _Announcer()):
        engine = Engine(model, montage)
        engine.step(Chunk(time_s, light))
        engine.view().scalogram(0)
        paper = PaperFeatures(model.recipe, montage)
        paper.needed_s = 0
        pairs = len(montage.used)
        paper.step(np.zeros((2, pairs, 2)), np.ones(pairs), np.ones(pairs, np.bool_), True)
