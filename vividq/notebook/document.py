"""Put the cell into the organisers' notebook, or into one of our own."""

import re

from nbformat import NotebookNode, v4

from vividq.notebook.cell import cell_source

DEFINITION = re.compile(r"^def\s+your_quantization_algorithm\s*\(", re.MULTILINE)
INTRODUCTION = """# Colour quantisation

Each picture is resized to 512×512 and painted with exactly 37 colours, so as to minimise
`2·MSE + 21·max_color_cost + 42·mean_color_cost`. Set `FOLDER`, then run all cells.
They need NumPy, Pillow and matplotlib."""
SETTINGS = 'FOLDER = "valid_data"'
DEMONSTRATION = """from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

suffixes = {".jpg", ".jpeg", ".png", ".webp"}
paths = [path for path in sorted(Path(FOLDER).glob("[!.]*")) if path.suffix.lower() in suffixes]
if not paths:
    raise FileNotFoundError(f"There are no pictures in {Path(FOLDER).resolve()}. Set FOLDER above.")

totals = []
for path in paths:
    with Image.open(path) as opened:  # As the contest's grader loads a picture.
        original = np.array(opened.convert("RGB").resize((512, 512)))
    quantized = your_quantization_algorithm(original)
    each_cost = corner_costs(quantized)
    three_terms = np.mean((quantized - original.astype(float)) ** 2), each_cost.max(), each_cost.mean()
    totals.append(np.dot(CONTEST_WEIGHTS, three_terms))
    details = "MSE {:.2f}, max cost {:.2f}, mean cost {:.2f}".format(*three_terms)
    print(f"{path.name}: score {totals[-1]:.2f} ({details})")
    plt.figure(figsize=(10, 5))
    plt.imshow(np.hstack([original, quantized]))
    plt.axis("off")
    plt.show()
print(f"Mean score: {np.mean(totals):.2f}")"""


def fill_template(notebook: NotebookNode) -> None:
    """Replace the one cell that defines ``your_quantization_algorithm``, or raise LookupError."""
    code = [(n, cell) for n, cell in enumerate(notebook.cells, 1) if cell.cell_type == "code"]
    found = {n: cell for n, cell in code if DEFINITION.search(cell.source)}
    if len(found) != 1:
        where = f"cells {', '.join(map(str, found))} all define" if found else "no cell defines"
        raise LookupError(f"{where} your_quantization_algorithm, and exactly one must")
    (cell,) = found.values()
    cell.update(source=cell_source(), outputs=[], execution_count=None)


def own_notebook() -> NotebookNode:
    """Return a notebook that runs the solver on a folder and shows the pictures and their scores."""
    cells = [
        v4.new_markdown_cell(INTRODUCTION),
        *map(v4.new_code_cell, [SETTINGS, cell_source(), DEMONSTRATION]),
    ]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # In place of random ones, so that the file is the same every time.
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook: NotebookNode = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return notebook
