"""What a batch is made of: a job for each input, the task that goes to a worker, and what comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TypeVar

import vividq
from vividq.commands.shared.messages import overheard
from vividq.io_utils.errors import FileError, reason
from vividq.io_utils.inputs import Source
from vividq.io_utils.report import Entry, Solved
from vividq.settings import Settings, Watcher


@dataclass(frozen=True)
class Job:
    """One input and where its files go: the picture, and then any others."""

    source: Source
    outputs: list[Path]
    is_ours: Callable[[Path], bool] | None = None  # Tells which outputs may be replaced without --force.
    frames: Sequence[Source] = ()  # Under --fps, the inputs that follow `source` in one animation.
    entry: Solved | None = None  # What an earlier report says of the output.


class Task(NamedTuple):
    """All that a worker needs, so that it never touches a disk. The names are for messages and the report."""

    number: int
    input: str
    output: str
    content: bytes
    frames: Sequence[tuple[str, bytes]] = ()  # The name and content of each further one.
    existing: Sequence[bytes] = ()  # In a resumed run, the outputs so far; empty where one is missing.
    entry: Solved | None = None

    @property
    def files(self) -> list[tuple[str, bytes]]:
        """The name and the content of each input."""
        return [(self.input, self.content), *self.frames]


class Done(NamedTuple):
    """A picture's entry in the report, and the content of each of its job's outputs, or None to keep it."""

    entry: Entry
    files: Sequence[bytes | None]
    notes: Sequence[str] = ()  # What the library logged, in a process that has no terminal.


Value = TypeVar("Value")
Work = Callable[[Settings, Task, Watcher | None], Done]
Outcome = tuple[int, Done | str]  # A task's number, with its result or the sentence that says why not.


def attempt(work: Work, settings: Settings, task: Task, watcher: Watcher | None = None) -> Outcome:
    """Do a task, in whichever process this is. Only the command's own has a `watcher`."""
    try:
        with overheard() as notes:
            return task.number, work(settings, task, watcher)._replace(notes=() if watcher else notes)
    except FileError as error:
        return task.number, str(error)
    except (ValueError, MemoryError, vividq.BackendError) as error:
        return failure(task, reason(error))


def failure(task: Task, cause: str) -> Outcome:
    """Return the outcome of a task that could not be done."""
    return task.number, f"Cannot reduce {task.input}: {cause}."


def timed(step: Callable[[], Value]) -> tuple[Value, float]:
    """Return what a step gives, and its seconds. A search times itself, which leaves compiling out."""
    start = perf_counter()
    return step(), perf_counter() - start
