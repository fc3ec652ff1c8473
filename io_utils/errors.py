"""The one error that a bad file raises, and the wording of messages about files."""

from collections.abc import Iterator
from contextlib import contextmanager


class FileError(ValueError):
    """A file that cannot be read or written, or should not be. The message names it and says why."""


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape what a file name may hold but a terminal would obey or fail on."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)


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
    except FileError:
        raise
    except Exception as error:  # Decoders raise OSError, SyntaxError, EOFError, IndexError and more.
        cause = reason(error)
        if isinstance(error, EOFError | SyntaxError) or (type(error) is OSError and error.errno is None):
            cause = f"it is damaged or truncated ({cause})"  # These are a decoder's own words.
        raise FileError(f"Cannot read {name}: {cause}.") from error
