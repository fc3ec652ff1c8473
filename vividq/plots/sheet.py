"""One sheet that shows a result: the original, the quantised picture, the palette and the search."""

import warnings
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from vividq.heuristics.palette.search import INTEGER_STAGE
from vividq.heuristics.statistics import Statistics
from vividq.io_utils.formats.png.writer import png_of
from vividq.objective.arrays import Pixels
from vividq.result import Result

DOTS_PER_INCH = 110
_ENDINGS = {
    "time_limit": ", cut short by the time limit",
    "interrupted": ", interrupted",
    "skipped": ": kept from an earlier run",
}


def draw_sheet(title: str, original: Pixels, result: Result, bound: float | None = None) -> Figure:
    """Draw `result` beside its `original`. `title` is shown as it is, dollar signs included."""
    figure = Figure(figsize=(11, 12), layout="constrained")
    before, after, palette, moves, annealing, search = figure.subplots(3, 2, height_ratios=(2, 1, 1)).flat
    figure.suptitle(title, parse_math=False, size="x-large", weight="bold")
    draw_picture(before, original, "Original")
    draw_picture(after, result.image, f"{len(result.palette)} colours, score {result.score.total:.2f}")
    _draw_palette(palette, result)
    _draw_moves(moves, result.statistics)
    _draw_annealing(annealing, result.statistics)
    _draw_convergence(search, result, bound)
    for chart in (palette, search):
        chart.spines[["top", "right"]].set_visible(False)
    return figure


def sheet_png(title: str, original: Pixels, result: Result, bound: float | None = None) -> bytes:
    """Return the sheet of `draw_sheet` as a PNG file's content."""
    return figure_png(draw_sheet(title, original, result, bound))


def figure_png(figure: Figure) -> bytes:
    """Return a figure as a PNG file's content."""
    figure.set_dpi(DOTS_PER_INCH)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A title in a script that the font lacks.
        content, (width, height) = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return png_of(np.frombuffer(content, np.uint8).reshape(height, width, 4)[..., :3].copy())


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


def _draw_moves(axes: Axes, statistics: Statistics) -> None:
    """Draw a table with a row for each move that was tried."""
    axes.set_axis_off()
    if rows := [[name, *map(str, counts)] for name, counts in statistics.moves.items() if counts.tried]:
        header, widths = ["Move", "Tried", "Accepted", "New best", "Tabu"], [3, 2, 2, 2, 2]
        table = axes.table([header, *rows], colWidths=widths, edges="open", bbox=Bbox.unit())
        for column in range(len(header)):
            table[0, column].get_text().set_fontweight("bold")
        axes.set_title("Moves")


def _draw_annealing(axes: Axes, statistics: Statistics) -> None:
    """Draw the current score and the temperature after each round, with a line for each start and stage."""
    axes.set(title="Annealing", xlabel="Round")
    axes.set_ylabel("Current score", color="C0")
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.locator_params(axis="x", integer=True)
    right = axes.twinx()
    right.set_ylabel("Temperature", color="C1")
    for _, run in groupby(enumerate(statistics.rounds, 1), lambda numbered: numbered[1].stage):
        numbers, rounds = zip(*run, strict=True)
        axes.plot(numbers, [each.score for each in rounds], ".-", color="C0", markersize=3, linewidth=1)
        right.semilogy(numbers, [each.temperature or np.nan for each in rounds], color="C1", alpha=0.4)


def _draw_convergence(axes: Axes, result: Result, bound: float | None) -> None:
    """Draw the best score that a picture could have had at each moment, in front of each start's own."""
    seconds, scores = np.reshape([(step.seconds, step.score) for step in result.trace], (-1, 2)).T
    integer = np.array([step.stage == INTEGER_STAGE for step in result.trace], bool)
    if len(scores):
        gaps = 1 + np.flatnonzero(integer[:-1] & ~integer[1:])  # Between one start and the next.
        starts = np.insert(seconds, gaps, np.nan), np.insert(scores, gaps, np.nan)
        axes.step(*starts, where="post", color="0.8", linewidth=1, label="each start, before rounding")
    # The search does not count the pixels that it leaves out of a sample, or gives to unused colours.
    best = np.minimum.accumulate([*scores[integer].clip(result.score.total), result.score.total])
    label = f"best valid palette, {result.score.total:.2f}"
    axes.step([*seconds[integer], result.seconds], best, "o-", where="post", markevery=[-1], label=label)
    if bound is not None:
        label = f"proven bound, {bound * 100 // 1 / 100:.2f}"
        axes.axhline(bound, color="C3", linestyle="--", linewidth=1, label=label)
    axes.set(title=f"Convergence{_ENDINGS.get(result.stop_reason, '')}", xlabel="Seconds", ylabel="Score")
    axes.set_xlim(left=0)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize="small", frameon=False)
