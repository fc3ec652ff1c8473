"""Where results go: a name of its own for each input, and never over an input."""

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from vividq.io_utils.errors import FileError
from vividq.io_utils.files import descriptor_of


def output_names(places: Sequence[Path], suffix: str) -> list[str]:
    """Give each input a path within the output folder that no other has, in any letter case.

    That is the input's place with `suffix` for its own. Inputs that would share one keep their whole
    name (``a.jpg.png``, ``a.png.png``), and any that still clash are numbered (``a.jpg-2.png``).
    """
    stems = [str(place.parent / place.stem) for place in places]
    counts = Counter(map(_folded, stems))
    wishes = [stem if counts[_folded(stem)] == 1 else str(at) for stem, at in zip(stems, places, strict=True)]
    wished = {_folded(wish) for wish in wishes}
    names: dict[str, str] = {}
    for wish in wishes:
        numbered = (f"{wish}-{number}" for number in itertools.count(2))
        choices = itertools.chain([wish], (name for name in numbered if _folded(name) not in wished))
        name = next(name for name in choices if _folded(name) not in names)
        names[_folded(name)] = name + suffix
    return list(names.values())


def check_is_free(path: Path, force: bool, may_replace: Callable[[Path], bool] | None = None) -> None:
    """Raise `FileError` if a file is in the way, unless it is known to be just as vividq wrote it."""
    is_taken = os.path.lexists(path) and descriptor_of(path) is None
    if is_taken and not (may_replace and may_replace(path)) and not force:
        whose = ", and is not as vividq wrote it" if may_replace else ""
        raise FileError(f"{path} is already there{whose}; --force replaces it.")


def check_inputs_are_safe(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    """Raise `FileError` if an output would land on an input, or on another output. Links are followed."""
    files = {file_identity(path): path for path in inputs}
    for output in outputs:
        if (file := file_identity(output)) and file in files:
            raise FileError(f"The output {output} is the same file as the input {files[file]}.")
    for name, count in Counter(_folded(str(output)) for output in outputs).items():
        if count > 1:
            raise FileError(f"Two results would both be written to {name}.")


def check_folders_are_apart(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    """Raise `FileError` if an output would land in a folder that holds an input. Links are followed.

    Beside the inputs, the result for ``a.jpg`` could replace somebody's ``a.png``, and the next
    run would take the results for inputs.
    """
    folders = {
        file_identity(Path(at).parent): path for path in inputs for at in (path, os.path.realpath(path))
    }
    for parent in dict.fromkeys(output.parent for output in outputs):
        if (folder := file_identity(parent)) and folder in folders:
            raise FileError(
                f"The output folder {parent} holds the input {folders[folder]}, so choose another."
            )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def file_identity(path: Path) -> tuple[int, int] | Path | None:
    """Return what every name of one file has in common, or None if nothing is there."""
    try:
        status = path.resolve().stat()  # Resolved, "new/../photos" is found before "new" is made.
    except (OSError, RuntimeError):  # Before Python 3.13 a loop of links is a RuntimeError.
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()  # Some shares have no inodes.
