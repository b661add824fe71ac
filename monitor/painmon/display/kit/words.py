"""Numbers as the screen writes them."""

import time

DASHES = "\N{EN DASH} \N{EN DASH}"
DOT = "  \N{MIDDLE DOT}  "


def clock(seconds: float) -> str:
    """`4:05`, or `1:04:05` from an hour on."""
    minutes, second = divmod(max(int(seconds), 0), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def time_of_day(time_s: float, zero_at: float | None, seconds: bool = False) -> str:
    """A moment of a case by the clock, or in case time if nobody knows when the case began."""
    if zero_at is None:
        return clock(time_s)
    return time.strftime("%H:%M:%S" if seconds else "%H:%M", time.localtime(zero_at + time_s))


def figure(value: float, decimals: int) -> str:
    """With a true minus sign, and none before a zero."""
    return f"{value:z.{decimals}f}".replace("-", "\N{MINUS SIGN}")
