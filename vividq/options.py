"""The options that every search takes, and the running of one under them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from heuristics.budget import Budget, Progress
from heuristics.efforts import EFFORTS
from heuristics.search import Engine
from objective.backend import BackendError
from objective.backends import open_backend
from vividq.arguments import one_of, seconds_or_none, whole_number

Found = TypeVar("Found")


@dataclass
class SearchOptions:
    """Checked options. `vividq.solve` documents them."""

    effort: str
    time_limit: float | None
    seed: int
    backend: str
    threads: int | None
    on_progress: Callable[[Progress], object] | None

    def __post_init__(self) -> None:
        one_of("effort", self.effort, EFFORTS)
        self.time_limit, self.seed = seconds_or_none(self.time_limit), whole_number("seed", self.seed, 0)
        if self.threads is not None:
            self.threads = whole_number("threads", self.threads, 1)
        if not (self.on_progress is None or callable(self.on_progress)):
            raise ValueError(f"on_progress must be a function or None, not {self.on_progress!r}")

    def run(self, job: Callable[[Engine], Found], dims: int = 3) -> tuple[Found, Engine]:
        """Load the back end, start the clock and do `job`: on the CPU, if a GPU not asked for fails."""
        backend = open_backend(self.backend, self.threads, dims, long_job=self.effort == "best")
        engine = Engine(backend, Budget(self.time_limit, self.on_progress), self.seed)
        try:
            return job(engine), engine
        except BackendError:
            if self.backend != "auto":
                raise
        engine = engine._replace(backend=open_backend("auto", self.threads, dims))
        return job(engine), engine
