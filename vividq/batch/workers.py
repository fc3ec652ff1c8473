"""Tasks spread over processes with joblib, or over a Dask cluster. Only a few are under way at a time."""

import itertools
import logging
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vividq.arguments import UsageError
from vividq.batch.interrupts import caught_interrupt
from vividq.batch.jobs import Outcome, Task, failure
from vividq.io_utils.errors import reason
from vividq.io_utils.pictures.decoding import open_image

if TYPE_CHECKING:
    from distributed import Client, Future

Attempt = Callable[[Task], Outcome]

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.25
_TASKS_PER_THREAD = 2  # One to work on, and one to follow at once.
# A process takes about this much memory, and this much more for each pixel of its picture.
_PROCESS_BYTES, _BYTES_PER_PIXEL = 200 * 10**6, 70
_GROUP_MEMORY = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


class WorkersLostError(Exception):
    """The workers are gone, and with them the rest of the batch. The message says why."""


def affordable_processes(pictures: Sequence[Path]) -> int:
    """Return one process a core, or as many as can work on the largest pictures in half of the memory."""
    from joblib import cpu_count

    needs = sorted((_PROCESS_BYTES + _BYTES_PER_PIXEL * _pixels_in(path) for path in pictures), reverse=True)
    memory = _memory_bytes() / 2
    return max(sum(total <= memory for total in itertools.accumulate(needs[: cpu_count()])), 1)


def _pixels_in(path: Path) -> int:
    """Read a picture's header. A pipe, a video or a bad file counts as a 4K frame."""
    with suppress(Exception):
        if path.is_file():
            return math.prod(open_image(str(path), path.read_bytes(), animated=True).size)
    return 3840 * 2160


def _memory_bytes() -> int:
    """Return the machine's memory or the container's, or 8 GB where Python cannot tell."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _GROUP_MEMORY:
        with suppress(ValueError, OSError):
            limits.append(int(path.read_text()))
    return min(limits, default=8 * 10**9)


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
        with warnings.catch_warnings(), ExitStack() as stack:
            warnings.filterwarnings("ignore", module="joblib")  # It warns of tasks that Ctrl-C cancels.
            with _interrupts_held_back():
                outcomes = stack.enter_context(closing(parallel(delayed(do)(task) for task in tasks)))
            yield from outcomes
    except BrokenExecutor as error:
        raise WorkersLostError("a worker process was killed, perhaps for lack of memory") from error


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Answer Ctrl-C only after the block, and never in the processes that it starts.

    They inherit the blocked signal, which would else end their imports in a traceback.
    """
    with caught_interrupt(deferred=True) as was_pressed, ExitStack() as stack:
        if sys.platform != "win32":
            from multiprocessing import resource_tracker

            from joblib.externals.loky.backend import resource_tracker as loky_tracker

            for tracker in (resource_tracker, loky_tracker):  # Starting one would unblock the signal.
                tracker.ensure_running()
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield
    if was_pressed():
        time.sleep(_POLL_SECONDS)  # loky fails on tasks that are cancelled before it has queued them.
        signal.raise_signal(signal.SIGINT)


def _serve(parent: int) -> None:
    """Make a worker leave Ctrl-C for its parent to answer, and end when that does, however it ends."""

    def watch() -> None:
        if sys.platform == "win32":  # There a process keeps its parent's number, and gets a handle on it.
            multiprocessing.parent_process().join()
        while sys.platform != "win32" and os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
            logging.getLogger(__name__).warning("Waiting for a worker to join %s.", client.scheduler.address)  # type: ignore[union-attr]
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
        raise UsageError("--scheduler needs the dask extra (pip install distributed).") from None
    for name in ("distributed", "distributed.client"):  # They log tracebacks for what we say in a sentence.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot reach a Dask scheduler at {address}: {reason(error)}.") from error
