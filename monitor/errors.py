"""The error that users are meant to read."""


class InputError(ValueError):
    """A mistake in a file, stream or setting. The message names the cause and the remedy."""
