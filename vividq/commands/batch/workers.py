"""Tasks spread over processes with joblib, or over a Dask cluster. Only a few are under way at a time."""

import itertools
import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from vividq.commands.batch.jobs import Outcome, Task, failure
from vividq.commands.shared.messages import say
from vividq.io_utils.errors import reason

if TYPE_CHECKING:
    from distributed import Client, Future

Attempt = Callable[[Task], Outcome]

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.25
_TASKS_PER_THREAD = 2  # One to work on, and one to follow at once.


class WorkersLostError(Exception):
    """The workers are gone, and with them the rest of the batch. The message says why."""


def in_processes(do: Attempt, tasks: Iterator[Task], processes: int) -> Generator[Outcome, None, None]:
    """Yield the outcomes of `tasks`, as they are finished by that many processes."""
    from joblib import Parallel, delayed

    parallel = Parallel(
        processes,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_serve,
        initargs=(os.getpid(),),
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # It warns of tasks that Ctrl-C cancels.
            yield from parallel(delayed(do)(task) for task in tasks)
    except BrokenExecutor as error:
        raise WorkersLostError("a worker process was killed, perhaps for lack of memory") from error


def _serve(parent: int) -> None:
    """Make a worker leave Ctrl-C for its parent to answer, and end when that does, however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # Elsewhere a process keeps its parent's number.
        threading.Thread(target=watch, daemon=True).start()


def on_cluster(do: Attempt, tasks: Iterator[Task], address: str) -> Generator[Outcome, None, None]:
    """Yield the outcomes of `tasks`, as they are finished on a Dask cluster.

    A picture travels within its task, so the scheduler can hand it to another worker if one dies. Dask
    blames each death on all the tasks that the worker held, so those that it gives up on are tried alone.
    """
    with _connect(address) as client, warnings.catch_warnings():
        from distributed import KilledWorker

        warnings.filterwarnings("ignore", "Sending large graph")
        suspects = []
        try:
            for task, future in _finished(client, do, tasks):
                if isinstance(future.exception(), KilledWorker):
                    suspects.append(task)
                else:
                    yield _fetched(task, future)
            for suspect in suspects:
                yield _fetched(*next(_finished(client, do, iter([suspect]))))
        except (CancelledError, OSError) as error:
            raise WorkersLostError(f"the connection to {address} was lost") from error


def _finished(
    client: "Client", do: Attempt, tasks: Iterator[Task]
) -> Iterator[tuple[Task, "Future[Outcome]"]]:
    """Keep the workers supplied, and yield each task as it ends."""
    from distributed import wait

    running: dict[Future[Outcome], Task] = {}
    threads = 1
    while True:
        before, threads = threads, sum(client.nthreads().values())
        room = _TASKS_PER_THREAD * max(threads, 1) - len(running)
        for task in itertools.islice(tasks, max(room, 0)):
            running[client.submit(partial(do, task), pure=False)] = task
        if not running:
            return
        if before and not threads:
            say(f"Waiting for a worker to join {client.scheduler.address}.")  # type: ignore[union-attr]
        with suppress(TimeoutError):
            wait(list(running), 4 * _POLL_SECONDS, "FIRST_COMPLETED")
        yield from ((running.pop(future), future) for future in list(running) if future.done())


def _fetched(task: Task, future: "Future[Outcome]") -> Outcome:
    try:
        return future.result()
    except CancelledError:
        raise
    except Exception as error:  # noqa: BLE001 (a worker may lack vividq, or die of this very picture)
        return failure(task, f"on the cluster, {reason(error)}")


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise click.UsageError("--scheduler needs the dask extra (pip install distributed).") from None
    for name in ("distributed", "distributed.client"):  # They log tracebacks for what we say in a sentence.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise click.UsageError(f"Cannot reach a Dask scheduler at {address}: {reason(error)}.") from error
