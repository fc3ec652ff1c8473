"""Dithering with any palette: each colour becomes a mix of entries, which is then laid out over the pixels.

No mix lies outside what the palette can make, so error never piles up and nearly all of it is passed on.
Each pixel depends on others or on many tries, so this is always compiled.
"""

import numpy as np

from vividq.heuristics.labeling.labeler import CHUNK, Labeler, color_codes
from vividq.heuristics.labeling.tones import LUMA
from vividq.objective.backends.cpu import dither as kernels
from vividq.objective.backends.cpu.mixes import AXES, LANES, PARTS, blank_mix
from vividq.objective.backends.cpu.tiles import whole_groups
from vividq.objective.spaces import LINEAR, XYZ_OF_WHITE
from vividq.objective.terms import Array, lengths

# The shares of a pixel's error for the next two in its row, the three below it and the one below those.
SPREADS = {"floyd-steinberg": np.array([7, 0, 3, 5, 1, 0]) / 16, "atkinson": np.ones(6) / 8}
BAYER_SIDE = 8

# A moving thing uncovers its background in strips too thin for error to add up in, which would leave a trail.
# So beside held pixels, diffusion gives way to a scattered pattern.
SCATTER_SIDE = 128
PLASTIC = 1.324717957  # Steps of its inverse powers fill a plane most evenly (Roberts, 2018).

BRIGHTNESS_SCALE = 3**0.5  # Greys are as far apart as in RGB.
HUES = np.array([[0.57, -0.876, 0.306], [0.204, 0.624, -0.828]])  # CIELAB's a and b, for nearly grey colours.

# A coarse palette shows grain anyway, but in a fine one a far entry is a speck. So the price of grain
# is 1 at this spacing, and falls with its cube.
FINE_SPACING = 23.0
MOST_PRICE = 0.25  # Any more would show as steps in a smooth sky.
LEAK = 0.15  # Times the price: the share of the error that is dropped, for the same reason.
SPACING_SAMPLE = 256

# Where entries lie nearly in a line or a plane, error across it takes hundreds of rows to add up to a choice.
# So for strict matches each entry also has a tag: a random point on further axes, this many spacings out.
TAG_LENGTH = 1.0


class Ditherer:
    """Dithers pictures with one palette."""

    def __init__(self, labeler: Labeler, method: str, strength: float, linear: bool) -> None:
        self.labeler, self.mixer, self.spread = labeler, _mixer(labeler, linear), None
        if method in SPREADS:
            kept = np.ones((2, 1, LANES))  # For ordinary matches, and for strict ones.
            kept[0, :, :AXES], kept[0, :, AXES:] = 1 - LEAK * self.mixer.price, 0
            self.spread = (strength * SPREADS[method][:, None] * kept).astype(np.float32)
            strength *= SPREADS[method].sum()  # A pattern gives the same tones if it is weakened as much.
        order = _scatter() if method in SPREADS else _bayer()
        self.thresholds = ((0.5 + strength * (order - 0.5)) * kernels.WHOLE).astype(np.int64)

    def mix(self, image: Array, labels: Array, held: Array) -> None:
        """Change a picture's flat labels from the nearest entries to dithered ones, except where `held`."""
        height, width, channels = image.shape
        image = np.ascontiguousarray(self.labeler.shown(image.reshape(-1, channels))).reshape(image.shape)
        image.setflags(write=False)  # So that read-only pictures need no kernels of their own.
        debts = np.zeros((kernels.MARGIN + 1, width + 2 * kernels.MARGIN, LANES), np.float32)
        labels, held, step = labels.reshape(height, width), held.reshape(height, width), CHUNK // width + 1
        skipped = held if self.spread is None or not held.any() else _widened(held)
        for top in range(0, height, step):
            some = labels[top : top + step]
            strict, opaque = np.zeros((2, *some.shape), bool)
            mixes = np.zeros((*some.shape, PARTS), np.uint32)
            rows = kernels.Rows(top, some, skipped[top : top + step], strict, opaque, mixes)
            kernels.find_mixes(self.mixer, blank_mix(), image, rows)
            if self.spread is None:
                kernels.pattern(rows, self.thresholds)
                continue
            if skipped is not held:
                kernels.pattern(rows._replace(held=held[top : top + step] | ~rows.held), self.thresholds)
            kernels.diffuse(self.mixer, rows, self.spread, debts)


def _mixer(labeler: Labeler, linear: bool) -> kernels.Mixer:
    colors, alphas = labeler.palette[:, :3], labeler.space.alphas(labeler.palette)
    levels, brightness = (LINEAR * 255, XYZ_OF_WHITE[1]) if linear else (np.arange(256.0), LUMA)
    basis = np.eye(AXES)
    basis[:3, :3] = [BRIGHTNESS_SCALE * brightness, *HUES]
    points = np.column_stack([levels[colors] * alphas[:, None] / 255, alphas]) @ basis.T

    spacing = _spacing(points[alphas > 0] if alphas.any() else points)
    tags = np.random.default_rng(0).normal(size=(len(points), kernels.TAG_AXES))
    tagged = np.hstack([points, tags / lengths(tags)[:, None] * TAG_LENGTH * spacing])
    # Tags are all as long, so the same planes serve with them and without.
    planes = np.array([whole_groups(np.vstack([-2 * tagged.T, lengths(points) ** 2]))] * 2)
    if len(labeler.opaque):
        planes[1, -1, np.flatnonzero(alphas < 255)] = np.inf
    return kernels.Mixer(
        color_codes(np.column_stack([colors, alphas])),
        levels,
        basis,
        tagged.astype(np.float32, order="C"),
        planes,
        ranks=points[:, 0].argsort(kind="stable").argsort(),
        price=float(np.clip((FINE_SPACING / max(spacing, 1)) ** 3, kernels.LEAST_PRICE, MOST_PRICE)),
        memo=np.zeros((1 << kernels.MEMO_BITS, kernels.NOTE), np.uint32),
    )


def _spacing(points: Array) -> float:
    """Return the root mean square distance to an entry's second nearest, which looks past close pairs."""
    distinct = np.unique(points, axis=0)
    sample, second = distinct[:: len(distinct) // SPACING_SAMPLE + 1], min(2, len(distinct) - 1)
    gaps = [np.partition(lengths(distinct - point), second)[second] for point in sample]
    return float(np.sqrt(np.mean(np.square(gaps))))


def _widened(held: Array) -> Array:
    """Return the held pixels and their four neighbours."""
    padded = np.pad(held, 1)
    return np.asarray(held | padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:])


def _scatter() -> Array:
    """Return thresholds between 0 and 1 whose dots look much like diffusion's."""
    y, x = np.indices((SCATTER_SIDE, SCATTER_SIDE))
    return np.asarray((x / PLASTIC + y / PLASTIC**2) % 1)


def _bayer() -> Array:
    """Return Bayer's thresholds, between 0 and 1."""
    order = np.zeros((1, 1))
    while len(order) < BAYER_SIDE:
        order = np.block([[4 * order, 4 * order + 2], [4 * order + 3, 4 * order + 1]])
    return (order + 0.5) / order.size
