"""Ctrl-C as a request to wind up, so that the work done so far is saved."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Hold back `KeyboardInterrupt`, and yield a function that tells whether Ctrl-C has been pressed."""
    presses: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _frame: presses.append(number))
    try:
        yield lambda: bool(presses)
    finally:
        signal.signal(signal.SIGINT, previous)
