"""Ctrl-C as a request to wind up, so that the work done so far is saved and reported."""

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
    except (KeyboardInterrupt, SystemError):  # The second is how the first may leave a compiled kernel.
        if not presses:
            raise
    finally:
        signal.signal(signal.SIGINT, previous)
