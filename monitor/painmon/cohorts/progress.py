"""How long work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a step's name, how many of its parts are done, and how many it has."""


def silent(step: str, done: int, total: int) -> None:
    """Tell nobody."""
