"""Ctrl-C as a request to stop, so that the work done so far is saved and reported."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def caught_interrupt(*, deferred: bool) -> Iterator[Callable[[], bool]]:
    """Yield a function that tells whether Ctrl-C has been pressed. That ends the block, unless `deferred`."""
    presses: list[int] = []

    def press(number: int, _frame: object) -> None:
        presses.append(number)
        if not deferred:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, press)
    try:
        yield lambda: bool(presses)
    except KeyboardInterrupt:
        if not presses:
            raise
    finally:
        signal.signal(signal.SIGINT, previous)
