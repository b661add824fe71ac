"""Turning a case's records, in the order they were made, into the rows of one commit."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import numpy as np

from painmon.engine.controls import StampedControl, UseModel
from painmon.session import encoding
from painmon.session.records import Gap, Record, Shown
from painmon.session.store import Row
from painmon_devices.recording import GAP_S, Chunk
from painmon_models import model_file
from painmon_models.model import Model

_ROW_BYTES = 1 << 16
"""Samples are stored in rows of about this size at most, so that seeking reads little."""


@dataclass(frozen=True)
class Batch:
    """Encoded records, which reach the file together or not at all."""

    rows: tuple[Row, ...]
    samples: int
    last_sample_s: float
    made_at: datetime

    @property
    def size_bytes(self) -> int:
        return sum(len(row.body) for row in self.rows)


class Batcher:
    """Makes a session's batches, which must be committed in order."""

    def __init__(self, last_sample_s: float, shown_until_s: float) -> None:
        """Readings up to `shown_until_s` are in the file already, and are left out."""
        self._shown_until_s = shown_until_s
        self.last_sample_s = last_sample_s

    def batch(self, records: Iterable[Record]) -> Batch:
        """Encode records. Samples, readings and qualities must each come in time order."""
        chunks: list[Chunk] = []
        rows: list[Row] = []
        before_s = self.last_sample_s
        for record in records:
            if not isinstance(record, Chunk):
                rows += self._rows(record)
            elif len(record.time_s):
                chunks.append(record)
                self.last_sample_s = float(record.time_s[-1])
        for _, alike in groupby(chunks, key=encoding.sample_kind):
            rows += _sample_rows(list(alike))
        time_s = np.concatenate([[before_s], *(chunk.time_s for chunk in chunks)])
        for at in np.flatnonzero(np.diff(time_s) > GAP_S):
            rows.append(encoding.encode(Gap(time_s[at], time_s[at + 1]), time_s[at]))
        return Batch(tuple(rows), len(time_s) - 1, self.last_sample_s, now())

    def _rows(self, record: Record) -> Iterator[Row]:
        if isinstance(record, StampedControl):
            control = record.control
            name = next(name for name, kind in encoding.CONTROLS.items() if kind is type(control))
            fields = vars(control)
            if isinstance(control, UseModel):
                yield model_row(control.model)
                fields = {}
            stored = encoding.StoredControl(self.last_sample_s, record.sample, name, fields)
            yield encoding.encode(stored, stored.time_s)
        elif isinstance(record, Shown):
            if record.reading.time_s > self._shown_until_s:
                yield encoding.encode(record, record.reading.time_s)
        else:
            yield encoding.encode(record, getattr(record, "time_s", self.last_sample_s))


def model_row(model: Model) -> Row:
    """Encode a model as the bytes of its own file."""
    return Row("models", 0.0, "model", model_file.to_bytes(model))


def now() -> datetime:
    """Return the wall time, with its offset from UTC."""
    return datetime.now().astimezone()


def _sample_rows(chunks: list[Chunk]) -> Iterator[Row]:
    time_s = np.concatenate([chunk.time_s for chunk in chunks])
    values = np.concatenate([chunk.values for chunk in chunks])
    stamps = [chunk.stamp_s for chunk in chunks if chunk.stamp_s is not None]
    stamp_s = np.concatenate(stamps) if stamps else None
    step = math.ceil(_ROW_BYTES / values[0].nbytes)
    for part in (slice(first, first + step) for first in range(0, len(time_s), step)):
        yield encoding.pack_samples(
            Chunk(time_s[part], values[part], None if stamp_s is None else stamp_s[part])
        )
