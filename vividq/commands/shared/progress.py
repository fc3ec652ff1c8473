"""The progress bar of a batch, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vividq.commands.shared.messages import printable

# Drawing takes the interpreter from the search, so it is done no oftener than looks alive.
_REFRESHES_PER_SECOND = 4


@contextmanager
def progress_bar(pictures: int) -> Iterator[Callable[[float, str], None]]:
    """Show a bar on a terminal, and yield a function that takes the pictures done so far and a caption."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    with Progress(
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        refresh_per_second=_REFRESHES_PER_SECOND,
        transient=True,
        redirect_stdout=False,  # It may be carrying a picture.
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=pictures)
        yield lambda done, caption: bar.update(task, completed=done, description=printable(caption))
