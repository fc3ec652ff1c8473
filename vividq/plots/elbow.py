"""The sheet of an elbow: the error curve above the picture at several of its sizes."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from vividq.api.elbow import Elbow
from vividq.api.remap import remap
from vividq.objective.arrays import Pixels
from vividq.plots.sheet import draw_picture, figure_png
from vividq.settings import BackendName

COLUMNS = 5
MAX_PICTURES = 19  # With the original, four rows.
THUMBNAIL_SIDE = 400


def elbow_png(title: str, pixels: Pixels, found: Elbow, backend: BackendName) -> bytes:
    """Return the sheet as a PNG file's content. `title` is shown as it is."""
    step = -(-max(pixels.shape[:2]) // THUMBNAIL_SIDE)
    small, marked = pixels[::step, ::step], found.colors.index(found.suggestion)
    shown = np.unique(np.linspace(0, len(found.colors) - 1, MAX_PICTURES).round().astype(int))
    shown[np.abs(shown - marked).argmin()] = marked
    rows = len(shown) // COLUMNS + 1
    height = rows * (0.3 + 2.1 * min(small.shape[0] / small.shape[1], 1.5))
    figure = Figure(figsize=(11, 3.5 + height), layout="constrained")
    figure.suptitle(title, parse_math=False, size="x-large", weight="bold")
    grid = figure.add_gridspec(2, height_ratios=(3.5, height))
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])

    curve = above.subplots()
    curve.plot(found.colors, found.errors, "o-")
    color = "crimson" if found.elbow else "0.5"
    curve.plot(found.suggestion, found.errors[marked], "o", color=color, ms=16, mew=2, fillstyle="none")
    curve.set(title=found.verdict, xlabel="Colours (K)", ylabel="Summed squared error", ylim=(0, None))
    curve.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    curve.spines[["top", "right"]].set_visible(False)

    draw_picture(below.add_subplot(rows, COLUMNS, 1), small, "Original")
    for place, n in enumerate(shown, 2):
        painted = remap(small, found.palettes[n], backend=backend).image
        draw_picture(below.add_subplot(rows, COLUMNS, place), painted, f"K = {found.colors[n]}")
    return figure_png(figure)
