"""The error for a model that cannot be read, fitted or used."""


class ModelError(ValueError):
    """The message names the cause and the remedy."""
