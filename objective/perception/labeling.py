"""Rate-distortion labels for a band: the palette's tables, and the call of the parse."""

import numpy as np

from vividq.objective.arrays import Flags, Labels, Packed, Singles
from vividq.objective.kernels.perception.beam import Tokens, new_beam
from vividq.objective.kernels.perception.distortion import (
    CHANNELS,
    LANES,
    Band,
    Lanes,
    index_colors,
    points_of,
)
from vividq.objective.kernels.perception.match_finder import END, OLDER, new_match_finder
from vividq.objective.kernels.perception.parse import MatchDepth, nearest_entries, parse_band
from vividq.objective.kernels.perception.row import PaletteTables
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import no_tokens
from vividq.objective.perception.meter import OPAQUE

SCALES = np.sqrt(
    np.array([0.5, 1, 1, 0.5], np.float32)
)  # Of the channels in a distance, where Y comes twice.
FAR = 1e9  # A coordinate beyond any error limit.


def nearest(points: Lanes, palette: Packed) -> Labels:
    """Return each point's nearest entry. That of an opaque point is opaque."""
    planes = np.zeros((CHANNELS + 2, len(palette) + -len(palette) % 16), np.float32)
    planes[:CHANNELS, : len(palette)] = (points_of(palette)[:, :CHANNELS] * SCALES).T
    planes[CHANNELS:, len(palette) :] = np.inf
    planes[-1, np.flatnonzero(palette < OPAQUE)] = np.inf
    return nearest_entries(points, planes, SCALES)


def nearest_labels(pixels: Packed, palette: Packed) -> Labels:
    """Return each pixel's nearest entry."""
    colors, indices = index_colors(pixels)
    return nearest(points_of(colors), palette).take(indices)


def palette_tables(
    palette: Packed, older: Packed, costs: Tokens, neighbors: int, limits: Singles
) -> PaletteTables:
    """Lay out a palette, with a multiple of 8 `neighbors` an entry. Held pixels may have `older` colours."""
    size, points = len(palette), np.full((2, OLDER + len(older), LANES), FAR, np.float32)
    points[:, :size], points[:, OLDER:] = points_of(palette), points_of(older)
    points[1, np.flatnonzero(palette < OPAQUE)] = FAR
    literals = costs.literals[:size]
    planes = np.column_stack(
        [points[0, :size, :CHANNELS], literals, np.where(palette < OPAQUE, np.inf, literals)]
    )
    places, tint = planes[:, :CHANNELS] * SCALES, tuning.TRANSLUCENT_TINT
    distances = (places**2).sum(axis=1) - 2 * places @ places.T
    np.fill_diagonal(distances, -np.inf)
    near = np.argsort(distances)[:, np.arange(min(neighbors, size + -size % 8)) % size]
    return PaletteTables(
        points,
        np.ascontiguousarray(near, np.uint8),
        np.ascontiguousarray(planes[near].swapaxes(1, 2), np.float32),
        np.tile(np.array([limits * np.array([1, tint, tint, 1]), limits], np.float32), 2),
    )


def label_band(
    band: Band,
    palette: Packed,
    flat: Packed,
    tables: PaletteTables,
    costs: Tokens,
    depth: MatchDepth,
    previous: Labels | None = None,
    held: Flags | None = None,
) -> tuple[Labels, Tokens, float]:
    """Return the labels, the counts of their tokens, and their distortion plus λ times their bits.

    Pixels of the `flat` colours take their nearest entries.
    """
    height, width = band.indices.shape
    if previous is None or held is None:
        previous, held = np.full((1, width), END, np.uint16), np.zeros((1, width), bool)
    entries, counts = nearest(band.points, palette), no_tokens()
    is_flat = np.isin(band.colors, flat)
    finder = new_match_finder(height, width, max(depth.hashed), depth.lzw)
    labels, cost = parse_band(
        band,
        entries,
        is_flat,
        previous,
        held,
        tables,
        costs,
        depth,
        finder,
        new_beam(),
        counts,
    )
    return labels, counts, cost
