"""What a batch is made of: a job for each input, the task that goes to a worker, and what comes back."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from vividq.io_utils.errors import FileError, reason
from vividq.io_utils.inputs import Source
from vividq.io_utils.pictures.frames import stored
from vividq.io_utils.report import Entry
from vividq.objective.backends.protocol import BackendError
from vividq.settings import Settings, Watcher

if TYPE_CHECKING:
    from vividq.batch.comparing import Comparison

File = tuple[str, bytes]  # A name for messages, and the content.


class Job(NamedTuple):
    """One input and where its files go: the picture, and then any others."""

    source: Source
    outputs: list[Path]
    may_replace: Callable[[Path], bool] | None = None  # Tells which outputs may be replaced without --force.
    frames: Sequence[Source] = ()  # Under --fps, the inputs that follow `source` in one animation.
    entry: Entry | None = None  # What an earlier report says of the output.
    is_read_only: bool = False  # Whether it is an input to replace, which the user may not write.
    aliases: Sequence[str] = ()  # Its other names among the inputs, through links.


class StoredFiles:
    """The content of an animation's pictures. If it is long, that waits in a temporary file."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._names = [source.name for source in sources]
        self._contents = stored(np.frombuffer(source.read(), np.uint8) for source in sources)

    def __iter__(self) -> Iterator[File]:
        return zip(self._names, (content.tobytes() for content in self._contents), strict=True)


class Task(NamedTuple):
    """All that a worker needs, so that it reads and writes none of the user's files."""

    number: int
    input: str
    output: str
    content: bytes
    frames: Iterable[File] = ()
    existing: Sequence[bytes] = ()  # In a resumed run, the outputs so far; empty where one is missing.
    entry: Entry | None = None
    is_read_only: bool = False
    aliases: Sequence[str] = ()  # Those, and the name behind its links.

    @property
    def files(self) -> Iterator[File]:
        """Each input."""
        return chain([(self.input, self.content)], self.frames)


class Done(NamedTuple):
    """A picture's entry in the report, and the content of each of its job's outputs, or None to keep it."""

    entry: Entry
    files: Sequence[bytes | None]
    messages: Sequence[str] = ()  # What the library logged, in a process that has no terminal.
    comparison: "Comparison | None" = None  # For a review.


Value = TypeVar("Value")
Work = Callable[[Settings, Task, Watcher | None], Done]
Outcome = tuple[int, Done | str]  # A task's number, with its result or the sentence that says why not.


def attempt(work: Work, settings: Settings, task: Task, watcher: Watcher | None = None) -> Outcome:
    """Do a task, in whichever process this is. Only the command's own has a `watcher`."""
    messages: list[str] = []
    try:
        with logging_to(lambda record: messages.append(record.getMessage())):
            return task.number, work(settings, task, watcher)._replace(messages=() if watcher else messages)
    except FileError as error:
        return task.number, str(error)
    except (ValueError, MemoryError, BackendError) as error:
        return failure(task, reason(error))


def failure(task: Task, cause: str) -> Outcome:
    """Return the outcome of a task that could not be done."""
    return task.number, f"Cannot reduce {task.input}: {cause}."


def timed(step: Callable[[], Value]) -> tuple[Value, float]:
    """Return what a step gives, and its seconds."""
    start = perf_counter()
    return step(), perf_counter() - start


@contextmanager
def logging_to(receive: Callable[[logging.LogRecord], object], all_threads: bool = False) -> Iterator[None]:
    """Pass on what vividq logs on this thread. A Dask worker has a picture on each of its threads."""
    logger, handler, thread = logging.getLogger("vividq"), logging.Handler(), threading.get_ident()
    handler.emit = lambda record: receive(record) if all_threads or record.thread == thread else None  # type: ignore[method-assign,assignment]
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
