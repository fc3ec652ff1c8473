"""Where results go: a name of its own for each input, and never over an input."""

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from io_utils.errors import FileError


def output_names(inputs: Sequence[Path], suffix: str) -> list[str]:
    """Give each input a file name that no other has, also on a disk that ignores letter case.

    The name is the input's stem and `suffix`. Inputs that share a stem keep their whole name
    (``a.jpg.png``, ``a.png.png``), and any that still clash are numbered (``a.jpg-2.png``).
    """
    stems = Counter(_folded(path.stem) for path in inputs)
    wishes = [path.stem if stems[_folded(path.stem)] == 1 else path.name for path in inputs]
    wished = {_folded(wish) for wish in wishes}
    names: dict[str, str] = {}
    for wish in wishes:
        numbered = (f"{wish}-{number}" for number in itertools.count(2))
        choices = itertools.chain([wish], (name for name in numbered if _folded(name) not in wished))
        name = next(name for name in choices if _folded(name) not in names)
        names[_folded(name)] = name + suffix
    return list(names.values())


def check_inputs_are_safe(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    """Raise `FileError` if an output would land on an input, or in a folder that holds one.

    Beside the inputs, the result for ``a.jpg`` could replace somebody's ``a.png``, and the next
    run would take the results for inputs. Links are followed.
    """
    files = {_identity(path): path for path in inputs}
    folders = {_identity(Path(at).parent): path for path in inputs for at in (path, os.path.realpath(path))}
    for output in outputs:
        if (folder := _identity(output.parent)) and folder in folders:
            raise FileError(
                f"The output folder {output.parent} holds the input {folders[folder]}, so choose another."
            )
        if (file := _identity(output)) and file in files:
            raise FileError(f"The output {output} is the same file as the input {files[file]}.")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what every name of one file has in common, or None if nothing is there."""
    try:
        status = path.resolve().stat()  # Resolved, "new/../photos" is found before "new" is made.
    except (OSError, RuntimeError):  # Before Python 3.13 a loop of links is a RuntimeError.
        return None
    return status.st_dev, status.st_ino
