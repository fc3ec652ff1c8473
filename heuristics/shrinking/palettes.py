"""The palette's side of the search: its start, and its refit to the labels."""

from itertools import product

import numpy as np

from vividq.heuristics.palette.efforts import NO_MOVES, plan_for
from vividq.heuristics.palette.search import find_palette
from vividq.heuristics.request import Engine, Request
from vividq.heuristics.shrinking.frames import Frames
from vividq.heuristics.shrinking.goal import is_palette_limited
from vividq.heuristics.shrinking.scenes import (
    ColorSample,
    PixelCounts,
    Scene,
    drawn_colors,
    find_scenes,
    sample_colors,
)
from vividq.objective.arrays import Colors, Floats, Packed, Singles, pack_colors, unpack_colors
from vividq.objective.kernels.perception.distortion import CHANNELS, UNIT, points_of
from vividq.objective.kernels.perception.xyb import ABSORBANCE, B_OFFSET, BIAS, X_OFFSET, X_SCALE, Y_OFFSET
from vividq.objective.perception import tuning
from vividq.objective.perception.labeling import SCALES, nearest
from vividq.objective.perception.meter import OPAQUE, packed_rgba
from vividq.objective.perception.model import DistortionModel
from vividq.objective.spaces import LINEAR, Space
from vividq.objective.terms import MSE_WEIGHTS
from vividq.objective.threads import ThreadPool

SPACE_SCALE = 3000  # Fine enough to tell apart any two colours that differ by a level.


def first_scenes(
    frames: Frames, colors: int, rounds: int, quality_gap: float, engine: Engine, pool: ThreadPool
) -> tuple[list[Scene], PixelCounts]:
    """Return the scenes with their first palettes, and how much there is to code in all."""
    may_split = frames.bits.has_local_tables and colors == 256 and frames.channels == 3 and frames.count > 1
    colors = min(colors, 256 - (frames.count > 1))  # An encoder needs an index for what is held.
    rounds += is_palette_limited(quality_gap, colors)
    scenes, counts, model = [], np.zeros(3), frames.model(quality_gap)
    for numbers in find_scenes(frames) if may_split else [range(frames.count)]:
        sample = sample_colors(frames, numbers, model, colors // 4, pool)
        palette, shares = first_palette(sample, colors, model, rounds, engine)
        usage = np.outer([1 / 8, 1], shares * sample.counts.non_flat)  # A guess at the share of literals.
        scenes.append(Scene(numbers, palette, len(sample.flat), usage))
        counts += sample.counts
    return scenes, PixelCounts(*np.maximum(counts, 1))


def first_palette(
    sample: ColorSample, size: int, model: DistortionModel, rounds: int, engine: Engine
) -> tuple[Packed, Floats]:
    """Return a palette with the flat colours first, and each entry's share of the other pixels.

    Plain k-means gives the first. The score is led by the worst places, so each further round weighs each
    colour by its error in the last, and searches longer. That comes near to the least sum of fourth powers.
    """
    most_opaque = sample.colors.max(initial=sample.flat.max(initial=0))  # A draw may miss it.
    is_shown = sample.weights > 0
    colors = np.append(sample.colors[is_shown], most_opaque)
    weights = np.append(sample.weights[is_shown] ** tuning.WEIGHT_POWER, np.float32(1e-9))
    points, channels = points_of(colors), 3 + (colors.min(initial=sample.flat.min(initial=OPAQUE)) < OPAQUE)
    fast, normal = (plan_for(effort, size, plain=True) for effort in ("fast", "normal"))
    plans = [fast._replace(stages=[stage._replace(schedule=NO_MOVES) for stage in fast.stages]), fast, normal]
    space = _xyb()._replace(alpha=channels == 4)
    factors, offset = np.ones_like(weights), np.random.default_rng(engine.seed).random()
    for plan in plans[:rounds]:
        request = Request(size, MSE_WEIGHTS, plan, space, unpack_colors(sample.flat, channels))
        drawn = drawn_colors(colors, weights * factors, min(tuning.SAMPLE_PIXELS, 8 * len(colors)), offset)
        pixels = unpack_colors(np.append(drawn, most_opaque), channels)
        palette = packed_rgba(find_palette(engine.backend.histogram(pixels), request, engine))
        labels = nearest(points, palette)
        errors = points[:, :CHANNELS] - points_of(palette)[:, :CHANNELS].astype(np.float32)[labels]
        squares = errors**2 @ SCALES**2
        factors = 1 + squares / (np.sqrt(np.average(squares**2, weights=weights)) + 1)
    shares = np.bincount(labels, weights, size) / weights.sum()
    reach = model._replace(quality_gap=max(model.quality_gap, 1)).limits * tuning.OUTLIER
    excess = np.abs(errors / reach).T.copy().max(axis=0)
    is_far = excess > 1
    return _with_outliers(palette, len(sample.flat), shares, colors[is_far], excess[is_far], reach), shares


def _with_outliers(
    palette: Packed, flat: int, shares: Floats, colors: Packed, excess: Singles, reach: Singles
) -> Packed:
    """Give the worst `colors` up to an eighth of the entries, in place of some that have a near neighbour."""
    if not len(colors):
        return palette
    size, entries, points = len(shares), list(palette), points_of(colors)[:, :CHANNELS] / reach
    places = points_of(palette)[:, :CHANNELS] / reach
    gaps = np.square(places[:, None] - places).sum(axis=2)
    gaps[((palette[:, None] >= OPAQUE) & (palette < OPAQUE)) | np.eye(len(palette), dtype=bool)] = np.inf
    # An entry goes only if its neighbour is much nearer than the outlier's is.
    least = np.pad(gaps.min(axis=1), (0, size - len(palette)))
    losses = np.where(np.arange(size) < flat, np.inf, (shares + 1e-9) * least)
    for _ in range(size // 8 + size - len(palette)):
        worst = excess.argmax()
        choices = np.where(least < (excess[worst] / 2) ** 2, losses, np.inf)
        if excess[worst] <= 1 or choices[spare := int(choices.argmin())] == np.inf:
            break
        entries[spare : spare + 1], losses[spare] = [colors[worst]], np.inf
        if spare < len(palette):
            losses[gaps[spare].argmin()] = np.inf
        may_take = (colors < OPAQUE) | (colors[worst] >= OPAQUE)
        excess = np.where(may_take, np.minimum(excess, np.abs(points - points[worst]).max(axis=1)), excess)
    return np.array(entries, np.uint32)


def _xyb() -> Space:
    """Return XYB, in which a distance is about as visible in any direction."""
    black = np.array([np.cbrt(BIAS) - Y_OFFSET, X_OFFSET, B_OFFSET])

    def forward(colors: Colors) -> Singles:
        return np.asarray(points_of(packed_rgba(colors))[:, :3] / UNIT - black, np.float32)

    def backward(points: Floats) -> Floats:
        y, x, b = points.T
        roots = np.stack([y + x / (2 * X_SCALE), y - x / (2 * X_SCALE), y + b], axis=1) + np.cbrt(BIAS)
        return np.asarray(np.interp((roots**3 - BIAS) @ np.linalg.inv(ABSORBANCE).T, LINEAR, np.arange(256)))

    return Space(forward, backward, SPACE_SCALE, (0, SPACE_SCALE // 2, SPACE_SCALE // 2))


def refitted(scene: Scene, sums: Floats, model: DistortionModel) -> Packed:
    """Move the entries that are not fixed to where their pixels look better, given `entry_sums`."""
    fixed, colors = np.split(scene.palette, [scene.fixed_entry_count])
    slopes, masses, _ = sums[len(fixed) : len(scene.palette)].swapaxes(0, 1)

    def by_channel(lanes: Floats) -> Floats:
        channels = lanes[:, :CHANNELS] + lanes[:, CHANNELS:]
        return np.where(colors[:, None] >= OPAQUE, channels + channels[:, [3, 1, 2, 0]], 2 * channels)

    masses = by_channel(masses * (1 + model.decays[0]) / (1 - model.decays[0]))  # As if labels came in runs.
    aims = points_of(colors)[:, :CHANNELS] - tuning.REFIT_STEP * by_channel(slopes) / np.maximum(masses, 1)
    return np.append(fixed, _walked(colors, aims, masses))


def _walked(palette: Packed, aims: Floats, masses: Floats) -> Packed:
    """Walk each colour towards its aim. An opaque one stays so, and a translucent one too."""
    colors = unpack_colors(palette, 4)
    moves = np.array(
        [*product((0, -1, 1), (0, -1, 1), (0, -1, 1), (0,)), (0, 0, 0, -1), (0, 0, 0, 1)], np.int16
    )
    for step in (3, 1, 1):
        tried = (colors[:, None] + step * moves).clip(0, 255).astype(np.uint8)
        tried[..., 3] = np.where(colors[:, None, 3] == 255, 255, tried[..., 3].clip(1, 254))
        points = points_of(pack_colors(tried).ravel())[:, :CHANNELS].reshape(tried.shape)
        errors = (points - aims[:, None]) ** 2 @ masses[..., None]
        colors = tried[np.arange(len(colors)), errors[..., 0].argmin(axis=1)]
    return pack_colors(colors)
