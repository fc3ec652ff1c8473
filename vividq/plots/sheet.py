"""One sheet that shows a result: the original, the quantised picture, the palette and the search."""

import io
import warnings
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vividq.io_utils.read.pictures import Pixels
from vividq.result import Result

_ENDINGS = {"time_limit": ", cut short by the time limit", "interrupted": ", interrupted"}


def draw_sheet(title: str, original: Pixels, result: Result) -> Figure:
    """Draw `result` beside its `original`. `title` is shown as it is, dollar signs included."""
    figure = Figure(figsize=(11, 9), layout="constrained")
    before, after, palette, search = figure.subplots(2, 2, height_ratios=(2, 1)).flat
    figure.suptitle(title, parse_math=False, size="x-large", weight="bold")
    draw_picture(before, original, "Original")
    draw_picture(after, result.image, f"{len(result.palette)} colours, score {result.score.total:.2f}")
    _draw_palette(palette, result)
    _draw_convergence(search, result)
    for chart in (palette, search):
        chart.spines[["top", "right"]].set_visible(False)
    return figure


def sheet_png(title: str, original: Pixels, result: Result) -> bytes:
    """Return the sheet of `draw_sheet` as a PNG file's content."""
    return figure_png(draw_sheet(title, original, result))


def figure_png(figure: Figure) -> bytes:
    """Return a figure as a PNG file's content."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A title in a script that the font lacks.
        figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def draw_picture(axes: Axes, pixels: Pixels, title: str) -> None:
    """Show pixels as they are, without axes."""
    axes.imshow(pixels, interpolation="nearest")
    axes.set_title(title)
    axes.set_axis_off()


def _draw_palette(axes: Axes, result: Result) -> None:
    """Draw a bar for each colour's share, over a swatch that shows even the rarest."""
    shares = 100 * np.bincount(result.labels.ravel(), minlength=len(result.palette)) / result.labels.size
    order = np.argsort(-shares, kind="stable")
    colors, places = result.palette[order] / 255, np.arange(len(order))
    outline = min(0.4, 20 / len(order))
    swatch = 0.16 * shares.max()
    axes.bar(places, shares[order], 0.85, color=colors, edgecolor="0.3", linewidth=outline)
    axes.bar(places, -swatch, 1, bottom=-swatch / 4, color=colors, edgecolor="0.3", linewidth=outline)
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= shares.max()])
    axes.set(title="Palette", ylabel="Share of pixels (%)", xticks=[], xmargin=0.01)
    axes.spines["bottom"].set_visible(False)


def _draw_convergence(axes: Axes, result: Result) -> None:
    """Draw a line for each stage, with gaps while the others run, and a rule at each fresh start."""
    seconds = [progress.seconds for progress in result.trace]
    for stage in dict.fromkeys(progress.stage for progress in result.trace):
        scores = [progress.score if progress.stage == stage else np.nan for progress in result.trace]
        axes.step(seconds, scores, ".-", where="post", markersize=4, label=stage)
    for before, after in pairwise(result.trace):
        if before.stage == result.trace[-1].stage != after.stage:
            axes.axvline(after.seconds, color="0.85", linewidth=0.8, zorder=0)
    axes.axhline(result.score.total, color="0.3", linestyle=":", label="result")
    ending = _ENDINGS.get(result.stop_reason, "")
    axes.set(
        title=f"Convergence{ending}", xlabel="Seconds", ylabel="Best in this run", xlim=(0, result.seconds)
    )
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=5, fontsize="small", frameon=False)
