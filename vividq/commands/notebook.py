"""``vividq notebook``: the file that a contestant hands in."""

from pathlib import Path

import click

from vividq.commands.shared import options
from vividq.commands.shared.messages import usage_errors
from vividq.commands.shared.outputs import check_output, save
from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import Source
from vividq.io_utils.outputs import check_is_free
from vividq.notebook.cell import cell_source

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command()
@click.option("--template", type=_FILE, help="The organisers' notebook. Without it, a notebook of our own.")
@click.option("-o", "--out", type=_FILE, default="submission.ipynb", show_default=True, help="What to write.")
@click.option("--force", is_flag=True, help="Replace a file that is not as this command writes it.")
@click.option("--cell", is_flag=True, help="Only print the cell, to paste.")
def notebook(template: Path | None, out: Path, force: bool, cell: bool) -> None:
    """Write the contest's submission notebook.

    The solver becomes one cell of plain Python that needs NumPy alone. In a template, only the cell that
    defines your_quantization_algorithm changes.
    """
    if cell:
        if template or options.is_given("out"):
            raise click.UsageError("--cell only prints, so it takes neither --template nor --out.")
        click.echo(cell_source(), nl=False)
        return
    from vividq.io_utils.notebooks import load_notebook, notebook_bytes
    from vividq.notebook.document import fill_template, own_notebook

    document = own_notebook()
    if template:
        check_output(out, [template], force=True)
        try:
            fill_template(document := load_notebook(template))
        except LookupError as error:
            raise FileError(f"Cannot use {template}: {error}.") from error
    ours = notebook_bytes(document), notebook_bytes(own_notebook())
    with usage_errors():
        check_is_free(out, force, lambda path: path.is_file() and Source(path, path).read() in ours)
    save(out, ours[0])
