"""The readings CSV, which headless runs print too."""

from painmon.engine.reading import Reading

HEADER = "time_s,pain_probability,status,low,high,quality,pulse_bpm,alert,limit,armed"
COLUMNS = tuple(HEADER.split(","))


def cells(reading: Reading) -> list[str]:
    """A reading's cells. None of them is a user's text."""
    return [
        f"{reading.time_s:.0f}",
        _number(reading.probability, 6),
        reading.status.value,
        _number(reading.low, 4),
        _number(reading.high, 4),
        _number(reading.quality, 2),
        _number(reading.pulse_bpm, 0),
        str(int(reading.alert)),
        f"{reading.limit:.4g}",
        str(int(reading.armed)),
    ]


def row(reading: Reading) -> str:
    """A reading's line, without its newline."""
    return ",".join(cells(reading))


def _number(value: float | None, places: int) -> str:
    return "" if value is None else f"{value:.{places}f}"
