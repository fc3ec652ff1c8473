"""Dithering with any palette: each colour becomes a mix of entries, which is then laid out over the pixels.

No mix lies outside what the palette can make, so error never piles up and nearly all of it is passed on.
Each pixel depends on others or on a search of its own, so dithering has no NumPy version.
"""

import numpy as np

from vividq.heuristics.labeling.labeler import CHUNK, Labeler
from vividq.heuristics.labeling.patterns import thresholds_for
from vividq.heuristics.labeling.tones import LUMA
from vividq.objective.arrays import Flags, Floats, Labels, Pixels, pack_colors
from vividq.objective.kernels import dither as kernels
from vividq.objective.kernels.mixes import AXES, LANES, PARTS, Gamut, empty_mix
from vividq.objective.kernels.tiles import whole_groups
from vividq.objective.spaces import LINEAR, XYZ_OF_WHITE
from vividq.objective.terms import lengths

# The shares of a pixel's error for the next two in its row, the three below it and the one below those.
STENCILS = {"floyd-steinberg": np.array([7, 0, 3, 5, 1, 0]) / 16, "atkinson": np.ones(6) / 8}

BRIGHTNESS_SCALE = 3**0.5  # Greys are as far apart as in RGB.
HUES = np.array([[0.57, -0.876, 0.306], [0.204, 0.624, -0.828]])  # CIELAB's a and b, for nearly grey colours.

# A coarse palette shows noise anyway, but in a fine one a far entry is a speck. So the penalty on noise
# is 1 at this spacing, and falls with its cube.
FINE_SPACING = 23.0
MAX_PENALTY = 0.25  # Any more would show as steps in a smooth sky.
LEAK = 0.15  # Times the penalty: the share of the error that is dropped, for the same reason.
SPACING_SAMPLE = 256

# Where entries lie nearly in a line or a plane, error across it takes hundreds of rows to add up to a choice.
# So for exact matches each entry also has random coordinates on further axes, this many spacings out.
RANDOM_LENGTH = 1.0

# *Inks* are a few colours of which the darkest and the lightest are grey. They mix greys from greys alone.
MAX_INKS, GRAY_SPREAD = 8, 24  # An entry is grey if its channels are within that many levels.
SATURATION_WEIGHT = 0.6  # The least, against brightness. With less, a pure blue would become black ink.
MIN_HUE_SPAN = np.pi / 3  # In a palette with a narrower range of hues, only brightness counts in the end.


class Ditherer:
    """Dithers pictures with one palette, or with several of one size that follow each other in its table."""

    def __init__(
        self, labeler: Labeler, method: str, strength: float, linear: bool, palettes: int = 1
    ) -> None:
        self.labeler, self.tables, self.stencil = labeler, _tables(labeler, linear, palettes), None
        if method in STENCILS:
            kept = np.ones((2, 1, LANES))  # For ordinary matches, and for exact ones.
            kept[0, :, :AXES], kept[0, :, AXES:] = 1 - LEAK * self.tables.penalty, 0
            self.stencil = (strength * STENCILS[method][:, None] * kept).astype(np.float32)
            strength *= STENCILS[method].sum()  # A pattern gives the same tones if it is weakened as much.
        self.thresholds = ((0.5 + strength * (thresholds_for(method) - 0.5)) * kernels.WHOLE).astype(np.int64)

    def mix(self, image: Pixels, labels: Labels, held: Flags) -> None:
        """Change a picture's flat labels from the nearest entries to dithered ones, except where `held`."""
        height, width, channels = image.shape
        image = np.ascontiguousarray(self.labeler.shown(image.reshape(-1, channels))).reshape(image.shape)
        errors = np.zeros((kernels.MARGIN + 1, width + 2 * kernels.MARGIN, LANES), np.float32)
        labels, held, step = labels.reshape(height, width), held.reshape(height, width), CHUNK // width + 1
        # A moving object uncovers its background in strips too thin for error to add up in, which leaves a
        # trail. So beside held pixels, diffusion gives way to a pattern.
        skipped = held if self.stencil is None or not held.any() else _widened(held)
        for top in range(0, height, step):
            some = labels[top : top + step]
            exact = np.zeros(some.shape, bool)
            mixes = np.zeros((*some.shape, PARTS), np.uint32)
            rows = kernels.Rows(top, some, skipped[top : top + step], exact, mixes)
            kernels.find_mixes(self.tables, empty_mix(), image, rows)
            if self.stencil is None:
                kernels.pattern(rows, self.thresholds)
                continue
            if skipped is not held:
                kernels.pattern(rows._replace(held=held[top : top + step] | ~rows.held), self.thresholds)
            kernels.diffuse(self.tables, rows, self.stencil, errors)


def _tables(labeler: Labeler, linear: bool, palettes: int) -> kernels.PaletteTables:
    colors, alphas = labeler.palette[:, :3], labeler.space.alphas(labeler.palette)
    levels, brightness = (LINEAR * 255, XYZ_OF_WHITE[1]) if linear else (np.arange(256.0), LUMA)
    basis = np.eye(AXES)
    basis[:3, :3] = [BRIGHTNESS_SCALE * brightness, *HUES]
    points = np.column_stack([levels[colors] * alphas[:, None] / 255, alphas]) @ basis.T

    groups = np.arange(palettes, dtype=np.uint16).repeat(len(points) // palettes)
    shown = (alphas > 0) | ~alphas.any()
    spacing = _spacing(points[shown])
    gray = np.ptp(colors, axis=1) <= GRAY_SPREAD
    ends = [points[shown, 0].argmin(), points[shown, 0].argmax()]
    are_inks = bool(
        palettes == 1 and shown.sum() <= MAX_INKS and alphas[shown].min() == 255 and gray[shown][ends].all()
    )
    random = np.random.default_rng(0).normal(size=(len(points), kernels.RANDOM_AXES))
    extended = np.hstack([points, random / lengths(random)[:, None] * RANDOM_LENGTH * spacing])
    planes = np.tile(whole_groups(np.vstack([-2 * points.T, lengths(points) ** 2])), (palettes, 3, 1, 1))
    costs = planes[:, :, -1, : len(points)]
    costs += np.where(groups == np.arange(palettes)[:, None, None], 0, np.inf)
    costs[:, 1:, (alphas < 255) & (len(labeler.opaque) > 0)] = np.inf
    costs[:, 2, ~gray & are_inks] = np.inf
    return kernels.PaletteTables(
        pack_colors(np.column_stack([colors, alphas]).astype(np.uint8)),
        levels,
        basis,
        extended.astype(np.float32, order="C"),
        groups,
        planes,
        ranks=points[:, 0].argsort(kind="stable").argsort(),
        gamut=_gamut(points[shown & ~gray, 1:3]),
        penalty=float(np.clip((FINE_SPACING / max(spacing, 1)) ** 3, kernels.MIN_PENALTY, MAX_PENALTY)),
        memo=np.zeros((1 << kernels.MEMO_BITS, kernels.RECORD_LENGTH), np.uint32),
    )


def _gamut(hues: Floats) -> Gamut:
    """Return the hues that mixes of these can have: all, unless they leave out more than half the circle."""
    angles = np.sort(np.arctan2(hues[:, 1], hues[:, 0])) if len(hues) else np.zeros(1)
    gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
    last, first = angles[gaps.argmax()] + np.array([0, gaps.max()])
    edges = np.array([[-np.sin(first), np.cos(first)], [np.sin(last), -np.cos(last)]])
    return Gamut(
        edges * (gaps.max() > np.pi), float(SATURATION_WEIGHT * (2 * np.pi - gaps.max() > MIN_HUE_SPAN))
    )


def _spacing(points: Floats) -> float:
    """Return the root mean square distance to an entry's second nearest, which looks past close pairs."""
    distinct, _ = np.unique(points, axis=0, return_counts=True)  # Without counts it imports numpy.ma.
    sample, second = distinct[:: len(distinct) // SPACING_SAMPLE + 1], min(2, len(distinct) - 1)
    gaps = [np.partition(lengths(distinct - point), second)[second] for point in sample]
    return float(np.sqrt(np.mean(np.square(gaps))))


def _widened(held: Flags) -> Flags:
    """Return the held pixels and their four neighbours."""
    padded = np.pad(held, 1)
    return np.asarray(held | padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:])
