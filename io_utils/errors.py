"""The one error that a bad file raises."""


class FileError(ValueError):
    """A file that cannot be read or written, or should not be. The message names it and says why."""


def reason(error: Exception) -> str:
    """Return the cause of `error` as a phrase, without the error number and path that `OSError` adds."""
    return str(getattr(error, "strerror", None) or error).strip().rstrip(".") or type(error).__name__
