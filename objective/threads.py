"""Threads for kernels, which keep the caller informed and let it give up."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

PULSE_SECONDS = 0.05  # The longest wait between pulses: less than a person notices after Ctrl-C.
AHEAD = 2  # Outcomes that may wait for their turn. Each can be as large as a frame's model.

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class CutShortError(Exception):
    """Raised by a pulse, to unwind the work."""


class ThreadPool:
    """A pool that calls `pulse` while it works. An exception from there ends the work."""

    def __init__(self, threads: int, pulse: Callable[[], object] = lambda: None) -> None:
        self.pulse, self._pool = pulse, ThreadPoolExecutor(threads)
        self._is_alone = threads == 1
        self.halt = np.zeros(1, bool)  # Watched by kernels that may run for long.

    def map(self, function: Callable[[Job], Outcome], jobs: Sequence[Job]) -> list[Outcome]:
        """Return each job's outcome, in order. A lone job must be short, as it is done on this thread."""
        self.pulse()
        if len(jobs) == 1:
            return [function(jobs[0])]
        futures = [self._pool.submit(function, job) for job in jobs]
        while wait(futures, PULSE_SECONDS).not_done:
            self.pulse()
        return [future.result() for future in futures]

    def ahead(self, function: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
        """Yield each short job's outcome, in order. Any spare threads work on the next ones meanwhile."""
        futures: deque[Future[Outcome]] = deque()
        for n, job in enumerate(jobs):
            self.pulse()
            if self._is_alone or not n:  # The first may be the only one, which would not repay a thread.
                yield function(job)
            else:
                futures.append(self._pool.submit(function, job))
            if len(futures) > AHEAD:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()

    def close(self) -> None:
        """Halt what is running, and drop what is not."""
        self.halt[0] = True
        self._pool.shutdown(cancel_futures=True)
