"""The error for input that a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the file or stream, the cause and the remedy."""
