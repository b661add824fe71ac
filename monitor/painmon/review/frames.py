"""Results as pandas tables. pandas is slow to import, so it is imported on first use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from painmon.engine.learning import Response
from painmon.engine.reading import Reading, column_names, columns
from painmon.review.responses import COLUMNS

if TYPE_CHECKING:
    from pandas import DataFrame


class Readings(list[Reading]):
    """A list of readings that can also be had as a table.

    Parameters
    ----------
    iterable : iterable of Reading
        Such as those from `Engine.step`.
    """

    def to_data_frame(self) -> "DataFrame":
        """Give a row for each reading.

        Returns
        -------
        pandas.DataFrame
            With the columns of the readings CSV, unrounded, and NaN for its empty cells.
        """
        from pandas import DataFrame, Series

        table = {}
        for name, measure in zip(column_names(), columns(), strict=True):
            kind = str if measure.form == "s" else bool if measure.dtype == "?" else float
            values = [getattr(reading, measure.name) for reading in self]
            table[name] = Series(list(map(str, values)) if kind is str else values, dtype=kind)
        return DataFrame(table)


def responses_frame(responses: Sequence[Response]) -> "DataFrame":
    from pandas import DataFrame

    table = DataFrame({name: [getattr(each, name) for each in responses] for name in COLUMNS})
    return table.astype({name: str if form == "s" else float for name, form in COLUMNS.items()})
