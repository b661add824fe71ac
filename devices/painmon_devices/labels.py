"""Event labels: matched regardless of case and spacing, and never left with control codes."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from painmon_devices.errors import InputError

DEFAULT_PAIN_LABEL = "noxious"
WITHHOLD_COLUMN = "withhold_s"
"""The column of an event that withholds the number for a time of its own."""
_MOST_LISTED = 30
_LONGEST_MARKER = 200
_CONTROL = re.compile(
    r"(\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff])+"
)
"""A terminal's colour and cursor codes, control characters, and overrides of text direction."""
_CONFOUNDS = {
    # Longest withholding first, for a label that names two. A cold pressor is a pain stimulus.
    "dye": r"\b(dyes?|icg)\b|indocyanin|indigo ?carmin|isosul(f|ph)an|lymphazurin|fluorescein"
    r"|methylthionin|(methylene?|patent) ?blue",
    "vasopressor": r"vaso ?(press|constrict)|(?<!cold )\bpressors?\b|\b(neo|norad|norepi|phenyl)\b"
    r"|ephrin|ephedrin|adrenalin|metaraminol|aramine|terlipressin|dopamin|levophed|etilefrin"
    r"|akrinor|mephentermin|methoxamin|angiotensin",
    "table tilt": r"\b(table ?)?tilt(s|ed|ing)?\b|trendelenb[ue]rg",
}


def printable(text: str) -> str:
    """Return text that cannot steer a terminal or break a row. Control codes become a space."""
    return _CONTROL.sub(" ", text).strip() if _CONTROL.search(text) else text


def marker_label(value: Any) -> str:
    """Return the label of a marker or trigger. Empty for blank text, and for 0 or NaN."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return " ".join(value.replace("\0", " ").split())[:_LONGEST_MARKER]
    return str(value).removesuffix(".0") if value and math.isfinite(value) else ""


@lru_cache
def confound(label: str) -> str:
    """Return `vasopressor`, `dye` or `table tilt` if a label names one in any words, else ""."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", printable(label)))
    words = " ".join(re.findall("[a-z]+", spaced.casefold()))
    for kind, pattern in _CONFOUNDS.items():
        if re.search(pattern, words) or same_label(kind, label):
            return kind
    return ""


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
    distinct = list({key: f"'{printable(label)}'" for label, key in keys.items()}.values())
    more = ", ..." if len(distinct) > _MOST_LISTED else ""
    listed = ", ".join(distinct[:_MOST_LISTED])
    return f"The labels present are {listed}{more}. Name the noxious ones with --pain."
