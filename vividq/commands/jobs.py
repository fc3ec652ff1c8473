"""What a batch is made of: a job for each input, the task that goes to a worker, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import vividq
from io_utils.errors import FileError, reason
from io_utils.inputs import Source
from io_utils.report import Solved

Watcher = Callable[[vividq.Progress], None]


@dataclass(frozen=True)
class Job:
    """One input and where its files go: the picture, and then any others."""

    source: Source
    outputs: list[Path]


class Task(NamedTuple):
    """All that a worker needs, so that it never touches a disk. The names are for messages and the report."""

    number: int
    input: str
    output: str
    content: bytes


class Done(NamedTuple):
    """A picture's entry in the report, and the content of each of its job's outputs."""

    entry: Solved
    files: list[bytes]


Work = Callable[[Task, Watcher | None], Done]
Outcome = tuple[int, Done | str]  # A task's number, with its result or the sentence that says why not.


def attempt(work: Work, task: Task, watcher: Watcher | None = None) -> Outcome:
    """Do a task, in whichever process this is."""
    try:
        return task.number, work(task, watcher)
    except FileError as error:
        return task.number, str(error)
    except MemoryError:
        return failure(task, "there is not enough memory")
    except (ValueError, vividq.BackendError) as error:
        return failure(task, reason(error))


def failure(task: Task, cause: str) -> Outcome:
    """Return the outcome of a task that could not be done."""
    return task.number, f"Cannot reduce {task.input}: {cause}."
