"""Standard error and the exit status."""

import io
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TextIO

import click

from vividq.batch.jobs import logging_to
from vividq.io_utils.errors import FileError, printable, reason
from vividq.objective.backends.protocol import BackendError
from vividq.objective.kernels.library import announcing

_BAR_WIDTH, _SECONDS_PER_DRAWING = 24, 0.1


class Status(IntEnum):
    """Exit statuses."""

    DONE = 0
    FAILED = 1
    WRONG_USAGE = 2
    INTERRUPTED = 130


def prepare_streams() -> None:
    """Make text safe in any encoding, and stand in for streams that were closed before the start."""
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 (they stay open)
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")  # Each write to it fails.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def shows_color(stream: TextIO) -> bool:
    """Tell whether to write colours to a stream."""
    return not os.environ.get("NO_COLOR") and (stream.isatty() or bool(os.environ.get("FORCE_COLOR")))


def is_quiet() -> bool:
    """Tell whether the running command was given ``--quiet``."""
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get("quiet"))


def say(message: str, is_error: bool = False) -> None:
    """Write one line to standard error, over the progress bar if there is one."""
    if is_error or not is_quiet():
        _draw("")
        sys.stderr.write(f"{printable(message)}\n")


@contextmanager
def showing_logs() -> Iterator[None]:
    """Say what the library logs, and explain the wait if a checkout has to compile."""
    notice = "Compiling for this kind of job. No time limit or timing counts the wait."
    with (
        logging_to(
            lambda record: say(record.getMessage(), record.levelno >= logging.ERROR), all_threads=True
        ),
        announcing(lambda: say(notice)),
    ):
        yield


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[float, str], None]]:
    """Show a bar on a terminal, and yield a function that takes the pictures done so far and a caption."""
    started, drawn, is_hidden = time.monotonic(), 0.0, is_quiet()

    def show(done: float, caption: str) -> None:
        nonlocal drawn
        if not is_hidden and (now := time.monotonic()) - drawn > _SECONDS_PER_DRAWING:
            drawn, share, (minutes, seconds) = now, done / total, divmod(int(now - started), 60)
            bar = ("#" * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH)
            _draw(f"[{bar}] {share:4.0%} {minutes}:{seconds:02} {printable(caption)}")

    try:
        yield show
    finally:
        _draw("")


def _draw(line: str) -> None:
    """Replace the last line of a terminal."""
    if sys.stderr.isatty():
        from shutil import get_terminal_size

        width = get_terminal_size().columns - 1
        sys.stderr.write(f"\r{line[:width]:{width}}\r")
        sys.stderr.flush()


@contextmanager
def usage_errors() -> Iterator[None]:
    """Treat a bad path or a missing back end as wrong usage, as they are before any work is done."""
    try:
        yield
    except (FileError, BackendError) as error:
        raise click.UsageError(str(error)) from error


@contextmanager
def search_errors() -> Iterator[None]:
    """End the command if the search for a palette that all its pictures need cannot be done."""
    try:
        yield
    except (ValueError, MemoryError, BackendError) as error:
        raise click.ClickException(f"Cannot find a palette: {reason(error)}.") from error
