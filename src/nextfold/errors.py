"""What a user is told without a traceback."""


class InputError(ValueError):
    """The input needs correcting. The message gives the cause and the way out. Exit status 2."""


class CheckError(RuntimeError):
    """A check failed: the audit, the reload or a verification. Exit status 1."""


class PredictionNotice(UserWarning):
    """Predictions were made, but for rows or by a model that the test score does not cover."""
