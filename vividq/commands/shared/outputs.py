"""The one rule on replacing files, and the saving of a command's lone output."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from vividq.commands.shared.messages import say, usage_errors
from vividq.io_utils.errors import FileError
from vividq.io_utils.outputs import check_inputs_are_safe
from vividq.io_utils.write.files import make_folder, write_atomically


def check_is_free(path: Path, force: bool, is_ours: Callable[[Path], bool] | None = None) -> None:
    """Refuse to replace a file, unless forced to or it is known to be just as vividq wrote it."""
    if os.path.lexists(path) and not (is_ours and is_ours(path)) and not force:
        whose = ", and is not as vividq wrote it" if is_ours else ""
        raise FileError(f"{path} is already there{whose}; --force replaces it.")


def check_output(out: Path, inputs: Sequence[Path], force: bool, suffix: str | None = None) -> None:
    """Refuse, before any work, an output that is misnamed, is an input, or is already there."""
    if suffix and out.suffix.lower() != suffix:
        raise click.UsageError(f"-o must name a {suffix} file, not {out}.")
    with usage_errors():
        check_inputs_are_safe(inputs, [out])
    check_is_free(out, force)


def save(out: Path, content: bytes) -> None:
    """Write the output, with its folder, and say so."""
    make_folder(out.parent)
    write_atomically(out, content)
    say(f"Saved {out}.")
