"""The table of responses: a row for each noxious event."""

from collections.abc import Iterable, Sequence

from painmon.engine.learning import Response

COLUMNS = {
    "onset_s": ".3f",
    "duration_s": ".3f",
    "label": "s",
    "size_um": ".4f",
    "low_um": ".4f",
    "high_um": ".4f",
}
"""The fields of a `Response` that users get, each with its format in a CSV cell."""


def response_cells(responses: Iterable[Response]) -> list[Sequence[str]]:
    return [
        [
            "" if (value := getattr(response, name)) is None else format(value, form)
            for name, form in COLUMNS.items()
        ]
        for response in responses
    ]
