"""Jupyter notebooks in and out."""

from pathlib import Path

import nbformat

from vividq.io_utils.errors import FileError, reason


def load_notebook(path: Path) -> nbformat.NotebookNode:
    """Read a notebook. One of format 4 keeps its minor version and all that it holds."""
    try:
        notebook: nbformat.NotebookNode = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
        if all(isinstance(cell.source, str) and cell.cell_type for cell in notebook.cells):
            return notebook
    except OSError as error:
        raise FileError(f"Cannot read {path}: {reason(error)}.") from error
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError):
        pass  # nbformat fails in all these ways on JSON of another shape.
    raise FileError(f"Cannot read {path}: it is not a Jupyter notebook.")


def notebook_bytes(notebook: nbformat.NotebookNode) -> bytes:
    """Return the content of a notebook's file."""
    return f"{nbformat.writes(notebook)}\n".encode(errors="backslashreplace")
