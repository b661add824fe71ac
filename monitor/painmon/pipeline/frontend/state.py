"""Named state for numba kernels, which take arrays and no classes."""

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]


def records(count: int, /, **initial: float) -> Records:
    """`count` records, each with the named fields. A field has the type of its initial value."""
    fields = [(name, type(value)) for name, value in initial.items()]
    return np.array([tuple(initial.values())] * count, np.dtype(fields, align=True))
