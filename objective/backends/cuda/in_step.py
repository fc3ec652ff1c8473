"""Independent starts in step, so that their batches share launches.

A start is ordinary code that asks for a batch and waits for the answer, so each gets a thread. Only one
runs at a time, in a fixed order, and the caller's thread makes the launches.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from queue import SimpleQueue
from threading import local
from typing import Generic

from vividq.objective.backends.cuda.launches import Answer, Job, relax_jobs
from vividq.objective.backends.protocol import Outcome


class _Runner(Generic[Outcome]):
    """One start, which runs only while the caller waits in `resume`."""

    def __init__(self, start: Callable[[], Outcome], pool: ThreadPoolExecutor, own: local) -> None:
        self.jobs: SimpleQueue[Job | None] = SimpleQueue()
        self.answers: SimpleQueue[Answer | None] = SimpleQueue()
        self.start, self.pool, self.own = start, pool, own

    def begin(self) -> Job | None:
        """Return the start's first job, or None if it ends without one."""
        self.outcome = self.pool.submit(self._run)
        self.outcome.add_done_callback(lambda _: self.jobs.put(None))
        return self._next_job()

    def resume(self, answer: Answer) -> Job | None:
        """Hand over an answer and return the next job, or None if the start has ended."""
        self.answers.put(answer)
        return self._next_job()

    def _next_job(self) -> Job | None:
        if (job := self.jobs.get()) is None:
            self.outcome.result()  # Raises what the start raised.
        return job

    def _run(self) -> Outcome:
        self.own.ask = self._ask
        return self.start()

    def _ask(self, job: Job) -> Answer:
        self.jobs.put(job)
        if (answer := self.answers.get()) is None:
            raise CancelledError
        return answer


class InStep:
    """Answers jobs: at once, or with those of the other starts while `run` is going."""

    def __init__(self) -> None:
        self.own = local()

    def ask(self, job: Job) -> Answer:
        """Relax a batch."""
        answer: Answer = self.own.ask(job) if hasattr(self.own, "ask") else relax_jobs([job])[0]
        return answer

    def run(self, starts: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
        """Call every start, and return what each returned."""
        if len(starts) == 1:
            return [starts[0]()]
        with ThreadPoolExecutor(len(starts)) as pool:
            runners = [_Runner(start, pool, self.own) for start in starts]
            try:
                _serve({runner: runner.begin() for runner in runners})
            finally:  # After a failure or Ctrl-C, release those that still wait.
                for runner in runners:
                    runner.answers.put(None)
        return [runner.outcome.result() for runner in runners]


def _serve(asked: dict[_Runner[Outcome], Job | None]) -> None:
    """Answer the lightest kind of job first: a start that needs an extra launch then catches up."""
    while waiting := {runner: job for runner, job in asked.items() if job}:
        lightest = min(map(_weight, waiting.values()))
        chosen = {runner: job for runner, job in waiting.items() if _weight(job) == lightest}
        for runner, answer in zip(chosen, relax_jobs(list(chosen.values())), strict=True):
            asked[runner] = runner.resume(answer)


def _weight(job: Job) -> tuple[int, int]:
    return len(job.palettes), job.how.steps
