"""The one error that a bad file raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class FileError(ValueError):
    """A file that cannot be read or written, or should not be. The message names it and says why."""


def reason(error: Exception) -> str:
    """Return the cause of `error` as a phrase, without the error number and path that `OSError` adds."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return str(getattr(error, "strerror", None) or error).strip().rstrip(".") or type(error).__name__


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever goes wrong into a `FileError` that names the file."""
    try:
        yield
    except Exception as error:  # Decoders raise OSError, SyntaxError, EOFError, IndexError and more.
        raise FileError(f"Cannot read {name}: {reason(error)}.") from error
