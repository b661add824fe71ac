"""A real-time fNIRS bedside pain monitor. Research use only.

The names in `__all__` are the public Python API. Everything else may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from painmon.api import (
        Chunk,
        Engine,
        InputError,
        ModelError,
        Reading,
        Status,
        choose_montage,
        load_model,
        read_recording,
        score,
    )

__all__ = [
    "Chunk",
    "Engine",
    "InputError",
    "ModelError",
    "Reading",
    "Status",
    "choose_montage",
    "load_model",
    "read_recording",
    "score",
]


def __getattr__(name: str) -> object:
    # On first use, so that `painmon --help` does not wait for numba.
    if name in __all__:
        return getattr(import_module("painmon.api"), name)
    raise AttributeError(f"module 'painmon' has no attribute {name!r}")
