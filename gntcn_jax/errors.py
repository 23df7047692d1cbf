"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the file or option, and the cause."""
