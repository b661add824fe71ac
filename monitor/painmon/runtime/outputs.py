"""Where shown readings go, besides the screen: a CSV file and an LSL stream."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from painmon.engine import table
from painmon.engine.reading import Reading
from painmon.runtime.trend import STATUSES
from painmon.session.records import Case
from painmon_devices.lsl.outlets import NumberOutlet


class CsvFile:
    """The readings CSV, which can be followed as it grows. Rows wait out a full disk."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._waiting = bytearray(f"{table.HEADER}\n".encode())
        self.problem = ""
        """Why rows are waiting, if they are."""

    def write(self, readings: Iterable[Reading]) -> None:
        self._waiting += "".join(f"{table.row(reading)}\n" for reading in readings).encode()
        try:
            while self._waiting:
                del self._waiting[: self._file.write(self._waiting)]
            self.problem = ""
        except OSError as error:
            self.problem = f"The readings CSV cannot be written: {error.strerror}"

    def close(self) -> None:
        with self._file:
            self.write([])


class Publisher:
    """The CSV's columns as an LSL stream, with the status as its index in `STATUSES`."""

    def __init__(self, case: Case) -> None:
        self._outlet = NumberOutlet(
            *("painmon-readings", "PainProbability", table.COLUMNS, 1.0, f"painmon-{case.uid}"),
            simulated=case.info.simulated,
            replayed=case.info.replayed,
        )

    def write(self, readings: Sequence[Reading]) -> None:
        for r in readings:
            status = STATUSES.index(r.status)
            self._outlet.push(
                [r.time_s, r.probability, status, r.low, r.high, r.quality, r.pulse_bpm, r.alert]
            )
