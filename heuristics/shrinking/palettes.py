"""The palette's side of the search: its exact colours, its start, and its refit to the labels."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from vividq.heuristics.palette.efforts import plan_for
from vividq.heuristics.palette.search import find_palette
from vividq.heuristics.request import Engine, Request
from vividq.heuristics.shrinking.canvas import Canvas
from vividq.objective.arrays import pack_colors
from vividq.objective.perception.masking import Care
from vividq.objective.perception.model import CHANNELS, DECAYS, points_of
from vividq.objective.perception.planes import BLACK, CONES, DARK
from vividq.objective.perception.row import FREE
from vividq.objective.spaces import LINEAR, Space
from vividq.objective.terms import MSE_WEIGHTS, Array

FLAT_SIDE, FLAT_SHARE = 8, 0.002  # A colour is flat if squares of this side, all of it, cover this share.
MOST_FLAT_SHARE = 0.25  # Of the palette.
SAMPLE_PIXELS = 50_000
SOFT_SHARE = 8  # Translucent pixels are drawn this much more often, so that a shadow gets enough levels.
STEPS = (3, 1, 1)  # In levels, of the walk from an entry to the whole colour that is nearest its aim.


def flat_colors(canvas: Canvas, colors: int) -> Array:
    """Return the colours that must stay exact: clear, and those of the largest flat areas."""
    channels, squares, clear = canvas.frames[0].shape[2], [], False
    for patch in canvas.patches:
        pixels = canvas.pixels(patch)
        clear |= channels == 4 and not pixels[..., 3].all()
        rows, columns = (side // FLAT_SIDE for side in pixels.shape[:2])
        blocks = pixels[: rows * FLAT_SIDE, : columns * FLAT_SIDE].reshape(
            rows, FLAT_SIDE, columns, FLAT_SIDE * channels
        )
        corners = blocks[:, 0, :, :channels]
        even = (blocks == np.tile(corners, FLAT_SIDE)[:, None]).all(axis=1).all(axis=2)
        squares.append(corners[even & corners[..., 3:].all(axis=2)])
    found = np.concatenate(squares)
    _, firsts, counts = np.unique(pack_colors(found), return_index=True, return_counts=True)
    large = np.count_nonzero(counts * FLAT_SIDE**2 >= FLAT_SHARE * canvas.frames[0].size / channels)
    chosen = firsts[np.argsort(-counts, kind="stable")[: min(large, int(MOST_FLAT_SHARE * colors))]]
    return np.vstack([np.zeros((int(clear), channels), np.uint8), found[chosen]])


def _sample(canvas: Canvas, rng: np.random.Generator) -> Array:
    """Return free pixels for the first palette, each as often as it matters."""
    shares = [(patch.kinds == FREE) * canvas.importance(patch, 0, SOFT_SHARE) for patch in canvas.patches]
    rate = SAMPLE_PIXELS / max(sum(share.sum(dtype=float) for share in shares), 1e-30)
    drawn, solid = [], []
    for patch, share in zip(canvas.patches, shares, strict=True):
        pixels = canvas.pixels(patch).reshape(share.size, -1)
        ends = np.cumsum(share, dtype=float) * rate
        marks = np.arange(int(ends[-1]))
        drawn.append(pixels[ends.searchsorted(marks + 1 - rng.random(len(marks)))])
        solid.append(pixels[pixels[:, -1].argmax()])
    # A sample can miss the few opaque pixels, which need an entry.
    return np.vstack([*drawn, max(solid, key=lambda pixel: pixel[-1])])


def first_palette(canvas: Canvas, flat: Array, size: int, effort: str, engine: Engine) -> Array:
    """Return the palette of least squared error in XYB, with the `flat` colours first."""
    sample = _sample(canvas, np.random.default_rng(engine.seed))
    space = _xyb(canvas.emphasis.nearness)._replace(alpha=sample.shape[1] == 4)
    request = Request(size, MSE_WEIGHTS, plan_for(effort, size, plain=True), space, flat)
    return find_palette(engine.backend.histogram(sample), request, engine)


def _xyb(nearness: Array) -> Space:
    axes = np.sqrt(nearness[:3, None]) * [[0.5, 0.5, 0], [7, -7, 0], [-0.5, -0.5, 1]]

    def forward(colors: Array) -> Array:
        return np.asarray((np.cbrt(LINEAR[colors] @ CONES.T + DARK) - BLACK) @ axes.T)

    def backward(points: Array) -> Array:
        light = ((points @ np.linalg.inv(axes).T + BLACK) ** 3 - DARK) @ np.linalg.inv(CONES).T
        return np.asarray(np.interp(light, LINEAR, np.arange(256)))

    return Space(forward, backward, 1000, (0, 400, int(400 * axes[2, 2])))


def refitted(
    canvas: Canvas, palette: Array, labels: Sequence[Array], flat: int, steps: int, care: Care
) -> Array:
    """Move the entries after the `flat` ones to where these labels look best, by conjugate gradients."""
    aims, to_channels = points_of(palette[None])[0, :, :4].astype(float), np.eye(4)[CHANNELS]
    slopes, masses = canvas.slopes(labels, aims[:, CHANNELS], 1, care)
    masses = masses * (1 + DECAYS[0]) / (1 - DECAYS[0]) @ to_channels  # As if labels came in runs.
    ease = (masses > 1) / np.maximum(masses, 1)
    ease[:flat] = 0
    residual, direction, last = -slopes @ to_channels, np.zeros_like(aims), np.ones(4)
    for _ in range(steps):
        energy = (ease * residual**2).sum(axis=0) + 1e-9
        direction, last = ease * residual + direction * energy / last, energy
        bend = canvas.slopes(labels, direction[:, CHANNELS], 0, care)[0] @ to_channels
        length = energy / ((direction * bend).sum(axis=0) + 1e-9)
        aims, residual = aims + length * direction, residual - length * bend
    return np.vstack([palette[:flat], _walked(palette[flat:], aims[flat:], masses[flat:])])


def _walked(palette: Array, aims: Array, masses: Array) -> Array:
    """Walk each colour towards its aim. An opaque one stays so, and a translucent one too."""
    moves = np.array(list(product((0, -1, 1), repeat=palette.shape[1])), np.int16)
    for step in STEPS:
        tried = (palette[:, None] + step * moves).clip(0, 255).astype(np.uint8)
        tried[..., 3:] = np.where(palette[:, None, 3:] == 255, 255, tried[..., 3:].clip(1, 254))
        errors = (points_of(tried)[..., :4] - aims[:, None]) ** 2 @ masses[..., None]
        palette = tried[np.arange(len(palette)), errors[..., 0].argmin(axis=1)]
    return palette
