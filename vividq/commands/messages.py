"""Standard error and the exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import click

import vividq
from io_utils.errors import FileError, reason


class Status(IntEnum):
    """Exit statuses. Wrong usage is Click's 2."""

    DONE = 0
    FAILED = 1
    INTERRUPTED = 130


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape what a file name may hold but a terminal would obey or choke on."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def say(message: str) -> None:
    """Write one line to standard error, above the progress bar if there is one."""
    sys.stderr.write(f"{printable(message)}\n")


def announce_compilation() -> None:
    """Explain the wait on a first run."""
    say("Compiling the kernels. This is done once, and does not count towards the time limit.")


@contextmanager
def usage_errors() -> Iterator[None]:
    """Treat a bad path or a missing back end as wrong usage, as they are before any work is done."""
    try:
        yield
    except (FileError, vividq.BackendError) as error:
        raise click.UsageError(str(error)) from error


@contextmanager
def search_errors() -> Iterator[None]:
    """End the command if the search for a palette that all its pictures need cannot be done."""
    try:
        yield
    except (ValueError, MemoryError, vividq.BackendError) as error:
        raise click.ClickException(f"Cannot find a palette: {reason(error)}.") from error
