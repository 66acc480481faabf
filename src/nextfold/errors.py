"""The two failures that are shown without a traceback."""


class InputError(ValueError):
    """The input needs correcting. The message gives the cause and the way out. Exit status 2."""


class CheckError(RuntimeError):
    """A check failed: the audit, the reload or a verification. Exit status 1."""
