"""Named state for numba kernels, which take arrays and no classes."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]


def records(count: int, /, **initial: float) -> Records:
    """`count` records, each with the named fields. A field has the type of its initial value."""
    dtype = _dtype(tuple((name, np.dtype(type(value))) for name, value in initial.items()))
    return np.array([tuple(initial.values())] * count, dtype)


@cache
def _dtype(fields: tuple[tuple[str, np.dtype[np.generic]], ...]) -> np.dtype[np.void]:
    """Always the same object, or numba would compare it field by field at every call."""
    return np.dtype(list(fields), align=True)
