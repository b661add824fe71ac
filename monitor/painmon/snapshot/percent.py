"""The one scale on which the window and the report give a probability."""


def percent(probability: float) -> str:
    """In whole per cent, without the sign. Nothing is certain, so it is never 0 or 100."""
    whole = round(100 * probability)
    return "<1" if whole < 1 else ">99" if whole > 99 else str(whole)
