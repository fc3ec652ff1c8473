"""``vividq notebook``: the file that a contestant hands in."""

from pathlib import Path

import click

from io_utils.errors import FileError
from vividq.commands.messages import say
from vividq.notebook.cell import cell_source

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command()
@click.option("--template", type=_FILE, help="The organisers' notebook. Without it, a notebook of our own.")
@click.option("-o", "--out", type=_FILE, default="submission.ipynb", show_default=True, help="What to write.")
@click.option("--force", is_flag=True, help="Replace a file that this command did not write.")
@click.option("--cell", is_flag=True, help="Only print the cell, to paste.")
def notebook(template: Path | None, out: Path, force: bool, cell: bool) -> None:
    """Write the contest's submission notebook.

    The solver becomes one cell of plain Python that needs NumPy alone. In a template, only the cell that
    defines your_quantization_algorithm changes.
    """
    if cell:
        if (
            template
            or click.get_current_context().get_parameter_source("out") != click.core.ParameterSource.DEFAULT
        ):
            raise click.UsageError("--cell only prints, so it takes neither --template nor --out.")
        click.echo(cell_source(), nl=False)
        return
    from io_utils.notebooks import load_notebook, save_notebook
    from vividq.notebook.document import fill_template, own_notebook

    document = load_notebook(template) if template else own_notebook()
    if template and out.exists() and out.samefile(template):
        raise click.UsageError(f"{out} is the template, which is never overwritten; choose another --out.")
    if out.exists() and not force and not _written_here(out):
        raise click.UsageError(f"{out} is there and was not written by this command; --force replaces it.")
    if template:
        try:
            fill_template(document)
        except ValueError as error:
            raise FileError(f"Cannot use {template}: {error}.") from error
    save_notebook(out, document)
    say(f"Saved {out}.")


def _written_here(path: Path) -> bool:
    from io_utils.notebooks import load_notebook
    from vividq.notebook.document import is_ours

    try:
        return is_ours(load_notebook(path))
    except FileError:
        return False
