"""Event labels, which match regardless of case and spacing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from painmon_devices.errors import InputError

DEFAULT_PAIN_LABEL = "noxious"
_MOST_LISTED = 30


def label_key(label: str) -> str:
    """Return what all spellings of a label share. `1.0` is `1`, as converters write both."""
    key = re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", label).casefold())
    return re.sub(r"^(\d+)\.0+$", r"\1", key)


def same_label(a: str, b: str) -> bool:
    """Tell whether two spellings are one label."""
    return label_key(a) == label_key(b)


def pain_labels(wanted: Sequence[str] | None, present: Iterable[str]) -> tuple[str, ...]:
    """Return every spelling in `present` of the `wanted` labels, refusing one that is absent."""
    keys = {label: label_key(label) for label in sorted(set(present))}
    wanted = wanted or [DEFAULT_PAIN_LABEL]
    for label in wanted:
        if label_key(label) not in keys.values():
            raise InputError(f"No event is labelled '{label}'. {_remedy(keys)}")
    wanted_keys = {label_key(label) for label in wanted}
    return tuple(label for label, key in keys.items() if key in wanted_keys)


def _remedy(keys: dict[str, str]) -> str:
    if not keys:
        return "There are no events at all: give a table of them with --events, or as events.tsv."
    distinct = list({key: f"'{label}'" for label, key in keys.items()}.values())
    more = ", ..." if len(distinct) > _MOST_LISTED else ""
    listed = ", ".join(distinct[:_MOST_LISTED])
    return f"The labels present are {listed}{more}. Name the noxious ones with --pain."
