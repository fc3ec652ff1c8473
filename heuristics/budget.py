"""The clock of a search or a proof: its time limit, its progress and the reason that it stopped."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from vividq.heuristics.statistics import Statistics


class Progress(NamedTuple):
    """Where a search stands."""

    fraction: float  # Of the whole search, from 0 to 1.
    seconds: float
    score: float  # The stage's best so far.
    stage: str


class Budget:
    """Cuts a search short when its time is up, or when its progress callback asks."""

    def __init__(
        self, time_limit: float | None = None, on_progress: Callable[[Progress], object] | None = None
    ) -> None:
        self.started = time.perf_counter()
        self.time_limit = time_limit
        self.on_progress = on_progress  # It may raise StopIteration.
        self.reserve = 0.0  # Seconds kept back for the work that follows the search.
        self.seconds_per_point = 0.0  # To label it. Measured only under a time limit.
        self.planned_rounds = 0
        self.stop_reason = "finished"
        self.trace: list[Progress] = []
        self.statistics = Statistics()
        self.halt = np.zeros(1, bool)  # Set by a timer, and watched by the kernels.
        self._stage = ""
        self._rounds = 0

    @property
    def seconds(self) -> float:
        """The time used so far."""
        return time.perf_counter() - self.started

    @property
    def spent(self) -> bool:
        """Whether the current stage must end."""
        return bool(self.halt[0])

    def affords(self, seconds: float) -> bool:
        """Tell whether there is time for a step that cannot be cut short."""
        if self._seconds_left() < seconds:
            self._stop("time_limit")
            return False
        return self.stop_reason != "interrupted"

    @contextmanager
    def stage(self, name: str, share: float, spare: float = 0.0) -> Iterator[None]:
        """Run a part of the search, halted after `share` of the time left, less `spare` seconds."""
        self._stage = self.statistics.stage = name
        self.halt[0] = not self.affords(0)
        if self.time_limit is None:
            yield
            return
        seconds = min(share * (self._seconds_left() - spare), threading.TIMEOUT_MAX)
        timer = threading.Timer(seconds, self._stop, ["time_limit"])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def report(self, score: float, rounds: int = 1, done: float = 0.0) -> None:
        """Record the current stage's best score after more rounds, or with a share of the work `done`."""
        self._rounds += rounds
        spent = self.seconds / (self.time_limit or np.inf)
        fraction = max(done, self._rounds / max(self.planned_rounds, 1), spent)
        progress = Progress(min(fraction, 1.0), self.seconds, score, self._stage)
        if not self.trace or score < self.trace[-1].score or self._stage != self.trace[-1].stage:
            self.trace.append(progress)
        if self.on_progress:
            try:
                self.on_progress(progress)
            except StopIteration:
                self._stop("interrupted")

    def _seconds_left(self) -> float:
        return (self.time_limit or np.inf) - self.reserve - self.seconds

    def _stop(self, reason: str) -> None:
        self.halt[0] = True
        if self.stop_reason != "interrupted":
            self.stop_reason = reason
