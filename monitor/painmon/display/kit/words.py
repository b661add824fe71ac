"""Numbers as the screen writes them."""

DASHES = "\N{EN DASH} \N{EN DASH}"
DOT = "  \N{MIDDLE DOT}  "


def clock(seconds: float) -> str:
    """`4:05`, or `1:04:05` from an hour on."""
    minutes, second = divmod(max(int(seconds), 0), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def percent(share: float) -> str:
    """A share of 1 in whole per cent, without the sign."""
    return f"{100 * share:.0f}"


def sentence(text: str) -> str:
    """With a capital first letter, and the rest as it was."""
    return text[:1].upper() + text[1:]
