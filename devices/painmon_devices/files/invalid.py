"""Invalid samples in a file: what they leave of the short pairs, and how an export holds them.

One NaN turns a whole channel to NaN in MNE, whose optical density and filters use every sample.
So an export draws a straight line across invalid samples, and keeps what they were in two tags.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from painmon_devices.files.quality_marks import spans_where
from painmon_devices.probe import short_pairs_beside
from painmon_devices.recording import Event, Quantity, Recording, Values

BRIDGED_LABEL = "BAD_interpolated"
RUNS_TAG, VALUES_TAG = "InterpolatedRuns", "InterpolatedValues"
"""Rows of column, first sample and stop, counted from 0; and the value that each run held."""

_LARGEST = 1e30  # far past any device; some write 1e245 for a saturated sample
_HARMLESS_S = 0.25  # the pipeline bridges as much, and it is no reason to reject an epoch
_SAMPLES_JUDGED = 1000


def is_invalid(values: Values, quantity: Quantity) -> NDArray[np.bool_]:
    """Flag what no device measures: NaN, absurd values, and light that is zero or negative."""
    return ~((values > (0 if quantity is Quantity.INTENSITY else -_LARGEST)) & (values < _LARGEST))


def short_pair_notes(recording: Recording) -> list[str]:
    """Say which sources have lost all their short pairs, to bad marks or to dead light."""
    probe = recording.info.probe
    values = recording.values[:: max(len(recording.values) // _SAMPLES_JUDGED, 1)]
    invalid = _invalid_pairs(values, recording.info.quantity)
    if not (measured := ~invalid.all(axis=1)).any():
        return []
    is_dead = (invalid[measured].mean(axis=0) > 0.5) | (values == values[0]).all(0).any(axis=1)
    dead = {pair for pair, flag in zip(probe.pairs, is_dead, strict=True) if flag and pair.is_short}
    if not dead:
        return []
    sources = []
    for source in probe.sources_mm:
        long = [pair for pair in probe.pairs if pair.source == source and not pair.is_short]
        if (beside := short_pairs_beside(probe, long)) and beside <= dead:
            sources.append(f"S{source}")
    if not sources:
        return []
    where = "" if len(dead) == sum(p.is_short for p in probe.pairs) else f" at {', '.join(sources)}"
    return [
        f"No short pair is left{where}: each is marked bad or mostly without valid light, "
        "so scalp blood flow may pass for a response."
    ]


def unusable_pairs(recording: Recording) -> list[str]:
    """Return the pairs that are marked bad, or that lack any valid sample."""
    is_empty: Any = _invalid_pairs(recording.values, recording.info.quantity).all(axis=0)
    pairs = zip(recording.info.probe.pairs, is_empty, strict=True)
    return [pair.name for pair, empty in pairs if empty or pair.name in recording.bad_pairs]


def bridge(rows: Values, quantity: Quantity) -> tuple[Values, dict[str, NDArray[Any]]]:
    """Return (sample, column) with invalid samples interpolated, and the tags that undo it."""
    invalid = is_invalid(rows, quantity)
    if not invalid.any():
        return rows, {}
    rows, runs, originals = rows.copy(), [], []
    for column in np.flatnonzero(invalid.any(axis=0)):
        lost, kept = np.flatnonzero(invalid[:, column]), np.flatnonzero(~invalid[:, column])
        held = rows[lost, column]
        is_same = (held[1:] == held[:-1]) | (np.isnan(held[1:]) & np.isnan(held[:-1]))
        starts = np.append(True, (np.diff(lost) > 1) | ~is_same)
        stops = lost[np.roll(starts, -1)] + 1
        runs.append(np.column_stack([np.full(len(stops), column), lost[starts], stops]))
        originals.append(held[starts])
        flat = float(quantity is Quantity.INTENSITY)
        rows[lost, column] = np.interp(lost, kept, rows[kept, column]) if len(kept) else flat
    return rows, {RUNS_TAG: np.concatenate(runs), VALUES_TAG: np.concatenate(originals)}


def unbridge(block: NDArray[Any], first: int, runs: NDArray[Any], held: NDArray[Any]) -> None:
    """Put the invalid samples back in a block that begins at sample `first`."""
    inside = (runs[:, 1] < first + len(block)) & (runs[:, 2] > first)
    for (column, start, stop), value in zip(runs[inside].tolist(), held[inside], strict=True):
        block[max(start - first, 0) : stop - first, column] = value


def bridged_spans(recording: Recording) -> list[Event]:
    """Return spans by which other programs can reject what `bridge` will make up.

    A span covers every channel, so a pair that is mostly invalid must not raise one.
    """
    invalid = _invalid_pairs(recording.values, recording.info.quantity)
    flags = invalid[:, invalid.mean(axis=0) < 0.5].any(axis=1) | invalid.all(axis=1)
    spans = spans_where(flags, recording.time_s, BRIDGED_LABEL)
    return [span for span in spans if span.duration_s > _HARMLESS_S]


def _invalid_pairs(values: Values, quantity: Quantity) -> Any:
    """Flag each (sample, pair) that is invalid in either colour."""
    invalid = is_invalid(values, quantity)
    return invalid[..., 0] | invalid[..., 1]
