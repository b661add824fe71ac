"""Reading a session, whether it has ended, has crashed or is still being recorded."""

import math
import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from painmon.engine.controls import StampedControl, UseModel
from painmon.session import encoding, store
from painmon.session.lock import InUseError, locked
from painmon.session.records import Case, ChannelQuality, Mark, Opening, Shown
from painmon_devices.errors import InputError
from painmon_devices.recording import Chunk, Event, Recording, SignalInfo
from painmon_models import model_file
from painmon_models.model import Model

T = TypeVar("T")

_ROWS_PER_CHUNK = 64


class Session:
    """A session as it stood when this object was made.

    It keeps no file open, so it needs no closing and any thread may use it. Whatever is read is
    checked, and damage raises `InputError`. Ranges include `start_s` and exclude `stop_s`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with store.reading(path) as connection:
            (row,) = store.get(connection, "tally", 0, 1)
        self.tally = encoding.decode(encoding.Tally, row)
        self._log = list(self._rows("log"))
        self.case = self.entries(Case)[0]
        self.info = [self.case.info, *self.entries(SignalInfo)][-1]
        self.in_use = _recover(path)
        """Whether a monitor is recording into it."""

    @property
    def started_at(self) -> datetime:
        """The wall time at which the case began."""
        return self.entries(Opening)[0].at

    @property
    def duration_s(self) -> float:
        """The sample time at which the last sample ends."""
        return self.tally.last_sample_s + 1 / self.info.rate_hz if self.tally.samples else 0.0

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """The model that the case began with, then each that replaced it."""
        name = f"the model in {self.path}"
        return tuple(model_file.from_bytes(row.body, name) for row in self._rows("models"))

    def entries(self, kind: type[T]) -> list[T]:
        """Return the log's entries of one type, such as `Notice`, in the order they were made."""
        _, name = encoding.KINDS[kind]
        return [encoding.decode(kind, row) for row in self._log if row.kind == name]

    def marks(self) -> list[Mark]:
        """Return the marked events as finally corrected. `entries(Mark)` is their history."""
        latest = {mark.key: mark for mark in self.entries(Mark)}
        kept = (mark for mark in latest.values() if not mark.removed)
        return sorted(kept, key=lambda mark: mark.event.onset_s)

    def events(self, notes: bool = True) -> tuple[Event, ...]:
        """Return markers and marked events in time order, with notes in the column `note`."""
        marked = [
            replace(mark.event, columns={**mark.event.columns, "note": mark.note})
            if notes and mark.note
            else mark.event
            for mark in self.marks()
        ]
        return tuple(sorted(self.entries(Event) + marked, key=lambda event: event.onset_s))

    def controls(self) -> list[StampedControl]:
        """Return what changed the engine. With `models[0]`, they reproduce the readings."""
        controls, model = [], 0
        for stored in self.entries(encoding.StoredControl):
            kind, fields = encoding.CONTROLS[stored.name], stored.fields
            if kind is UseModel:
                model += 1
                fields = {"model": self.models[model]}
            controls.append(StampedControl(stored.sample, kind(**fields)))
        return controls

    def readings(self, start_s: float = -math.inf, stop_s: float = math.inf) -> list[Shown]:
        """Return the readings as they were shown."""
        return [encoding.decode(Shown, row) for row in self._rows("readings", start_s, stop_s)]

    def quality(self, start_s: float = -math.inf, stop_s: float = math.inf) -> list[ChannelQuality]:
        """Return the recorded states of the monitored pairs."""
        rows = self._rows("quality", start_s, stop_s)
        return [encoding.decode(ChannelQuality, row) for row in rows]

    def chunks(self, start_s: float = -math.inf, stop_s: float = math.inf) -> Iterator[Chunk]:
        """Yield the samples exactly as they were recorded, a little at a time."""
        pairs = len(self.info.probe.pairs)
        stored = self._rows("samples", start_s, stop_s, before=1)
        for _, rows in groupby(stored, key=lambda row: row.kind):
            while batch := list(islice(rows, _ROWS_PER_CHUNK)):
                chunk = encoding.unpack_samples(batch, pairs)
                part = slice(*np.searchsorted(chunk.time_s, [start_s, stop_s]))
                if part.start < part.stop:
                    stamp_s = None if chunk.stamp_s is None else chunk.stamp_s[part]
                    yield Chunk(chunk.time_s[part], chunk.values[part], stamp_s)

    def recording(self) -> Recording:
        """Return the whole case, with its `events`."""
        if not self.tally.samples:
            raise InputError(f"{self.path} holds no samples: the case stopped before any came.")
        time_s = np.empty(self.tally.samples)
        values = np.empty((len(time_s), len(self.info.probe.pairs), 2), np.float32)
        stop = 0
        for chunk in self.chunks():
            if chunk.values.itemsize > values.itemsize:
                narrow, values = values, np.empty(values.shape, chunk.values.dtype)
                values[:stop] = narrow[:stop]
            start, stop = stop, stop + len(chunk.time_s)
            time_s[start:stop], values[start:stop] = chunk.time_s, chunk.values
        return Recording(self.info, time_s, values, self.events())

    def _rows(
        self, table: str, start_s: float = -math.inf, stop_s: float = math.inf, before: int = 0
    ) -> Iterator[store.Row]:
        """Yield the rows that begin in a range, and `before` earlier ones that may run into it."""
        numbers = range(self.tally.rows[table])
        with store.reading(self.path) as connection:

            def begins_s(number: int) -> float:
                (row,) = store.get(connection, table, number, number + 1)
                return row.time_s

            start, stop = (bisect_left(numbers, at_s, key=begins_s) for at_s in (start_s, stop_s))
            yield from store.get(connection, table, max(start - before, 0), stop)


def _recover(path: Path) -> bool:
    """Fold a crashed monitor's write-ahead log into the file. Tell whether one is running."""
    if store.beside(path, "-wal").exists():
        try:
            # Where nothing may be written, the log is simply read in place.
            with suppress(sqlite3.Error, OSError), locked(path):
                store.connect_to_write(path).close()
        except InUseError:
            return True
    return False
