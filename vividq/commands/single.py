"""What the commands that write one file share."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from io_utils.errors import FileError
from io_utils.outputs import check_inputs_are_safe
from io_utils.writing import make_folder, write_atomically
from vividq.commands.messages import say, usage_errors

INPUT = click.Path(exists=True, dir_okay=False, readable=False, path_type=Path)


def check_output(out: Path, inputs: Sequence[Path], force: bool, suffix: str | None = None) -> None:
    """Refuse, before any work, an output that is misnamed, is an input, or is already there."""
    if suffix and out.suffix.lower() != suffix:
        raise click.UsageError(f"-o must name a {suffix} file, not {out}.")
    with usage_errors():
        check_inputs_are_safe(inputs, [out])
    if os.path.lexists(out) and not force:
        raise FileError(f"{out} is already there; --force replaces it.")


def save(out: Path, content: bytes) -> None:
    """Write the output, with its folder, and say so."""
    make_folder(out.parent)
    write_atomically(out, content)
    say(f"Saved {out}.")
