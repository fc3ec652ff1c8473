"""Standard error and the exit status."""

import io
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

import click

import vividq
from vividq.io_utils.errors import FileError, reason
from vividq.objective.kernels.library import announcing


class Status(IntEnum):
    """Exit statuses. Wrong usage is Click's 2."""

    DONE = 0
    FAILED = 1
    INTERRUPTED = 130


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape what a file name may hold but a terminal would obey or choke on."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def prepare_streams() -> None:
    """Make text safe in any encoding, and stand in for streams that were closed before the start."""
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 (they stay open)
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")  # Each write to it fails.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def say(message: str) -> None:
    """Write one line to standard error, above the progress bar if there is one."""
    sys.stderr.write(f"{printable(message)}\n")


class _Listener(logging.Handler):
    def __init__(self, hear: Callable[[str], object]) -> None:
        super().__init__()
        self.hear, self.thread = hear, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:  # A Dask worker has a picture on each of its threads.
            self.hear(record.getMessage())


@contextmanager
def _listening(hear: Callable[[str], object]) -> Iterator[None]:
    logger, listener = logging.getLogger("vividq"), _Listener(hear)
    logger.setLevel(logging.INFO)
    logger.addHandler(listener)
    try:
        yield
    finally:
        logger.removeHandler(listener)


@contextmanager
def speaking() -> Iterator[None]:
    """Say what the library logs, and explain the wait if it has to compile."""
    notice = "Compiling for this kind of job. No time limit or timing counts the wait."
    with _listening(say), announcing(lambda: say(notice)):
        yield


@contextmanager
def overheard() -> Iterator[list[str]]:
    """Yield a list of what the library logs, for a worker to send back."""
    notes: list[str] = []
    with _listening(notes.append):
        yield notes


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
