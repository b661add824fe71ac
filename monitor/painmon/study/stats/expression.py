"""How strongly a response expresses a pattern (Han et al. 2022)."""

import numpy as np

from painmon.study.stats.missing import mean, ratio
from painmon_models.arrays import Floats


def expression(responses: Floats, patterns: Floats) -> dict[str, Floats]:
    """Each trial's dot product, cosine and correlation with its pattern. Both are (trial, ...).

    Only features present in both count. The dot product is a mean, with the pattern scaled to unit
    RMS, so that it keeps the response's unit and does not shrink when a channel is lost.
    """
    missing = np.isnan(responses + patterns)
    y, w = (np.where(missing, np.nan, a).reshape(len(a), -1).T for a in (responses, patterns))
    return {
        "dot product": ratio(mean(y * w), np.sqrt(mean(w**2))),
        "cosine": _cosine(y, w),
        "correlation": _cosine(y - mean(y), w - mean(w)),
    }


def _cosine(a: Floats, b: Floats) -> Floats:
    return ratio(mean(a * b), np.sqrt(mean(a**2) * mean(b**2)))
