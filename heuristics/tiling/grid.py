"""What is asked of tiled palettes, and a picture cut into its distinct tiles."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from vividq.heuristics.annealing import Schedule
from vividq.heuristics.labeling.patterns import BAYER_SIDE, bayer
from vividq.objective.arrays import Colors, Flags, Indices, Mask, Pixels, Singles, pack_colors
from vividq.objective.bit_depths import colors_of, rounded, top_levels
from vividq.objective.kernels.tiling.palettes import WIDTH, Lattice, Tiles
from vividq.objective.spaces import Space

FLIPS = 4  # None, across, down and both. The first bit of a flip's number is the one across.
MAX_TABLE_BITS = 18  # A finer lattice in another space than RGB is too large to list. Rounding loses little.
LEAST_WEIGHT = 1e-4  # Of a pixel that a mask leaves out, so that its tile still gets a palette that suits it.


class TileRequest(NamedTuple):
    """What is asked of tiled palettes."""

    tile: tuple[int, int]  # Width and height.
    palettes: int
    colors: int  # Of a palette, not counting a transparent entry.
    space: Space  # Without alpha, and with the bits of the colours.
    shared: bool  # Whether the first colour of all palettes is one: the backdrop.
    backdrop: Colors | None  # That colour, if it is given.
    max_tiles: int | None
    flips: bool
    effort: str
    tune: Callable[[Schedule], Schedule]


def cut(picture: np.ndarray, tile: tuple[int, int]) -> np.ndarray:
    """Return a picture's tiles in reading order, each as a list of its pixels."""
    (width, height), rest = tile, picture.shape[2:]
    blocks = picture.reshape(len(picture) // height, height, -1, width, *rest)
    return blocks.swapaxes(1, 2).reshape(-1, width * height, *rest)


def joined(tiles: np.ndarray, tile: tuple[int, int], columns: int) -> np.ndarray:
    """Undo `cut`."""
    (width, height), rest = tile, tiles.shape[2:]
    return tiles.reshape(-1, columns, height, width, *rest).swapaxes(1, 2).reshape(-1, columns * width, *rest)


def flip_orders(tile: tuple[int, int], flips: bool) -> Indices:
    """Return the order of a tile's pixels under each flip. Each is its own inverse."""
    order = np.arange(tile[0] * tile[1]).reshape(tile[::-1])
    return np.array([order, order[:, ::-1], order[::-1], order[::-1, ::-1]]).reshape(FLIPS, -1)[
        : FLIPS if flips else 1
    ]


def distinct_tiles(tiles: np.ndarray, orders: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the first of each set of tiles that are flips of each other, and each tile's set and flip."""
    _, groups, sizes = np.unique(tiles.sum(axis=1, dtype=np.int64), return_inverse=True, return_counts=True)
    alike = np.flatnonzero(sizes[groups] > 1)  # A tile whose sum is unique needs no closer look.
    originals, flips = np.arange(len(tiles)), np.zeros(len(tiles), np.intp)
    flipped = tiles[alike].take(orders, axis=1).view(f"V{tiles[0].nbytes}")[..., 0]
    known: dict[bytes, tuple[int, int]] = {}
    for n, keys in zip(alike.tolist(), flipped.tolist(), strict=True):
        if keys[0] in known:
            originals[n], flips[n] = known[keys[0]]
        else:
            known |= {key: (n, flip) for flip, key in reversed(list(enumerate(keys)))}
    firsts, sets = np.unique(originals, return_inverse=True)
    return firsts, sets, flips


class Tiling(NamedTuple):
    """Palettes, and how a list of tiles is painted with them."""

    palettes: Colors  # P×C×3.
    assignment: Indices  # Each tile's palette.
    labels: Indices  # Each pixel's entry in that. A transparent one has -1.


def _with_squares(points: Singles) -> Tiles:
    squares = np.einsum("tdn,tdn->tn", points[:, :3], points[:, :3]) * points[:, 3]
    return Tiles(points, squares.sum(axis=1))


class Grid:
    """A picture's distinct tiles, as points in a space. One that repeats has the weight of all its copies."""

    def __init__(self, picture: Pixels, mask: Mask | None, request: TileRequest) -> None:
        self.space, self.orders = request.space, flip_orders(request.tile, request.flips)
        # Points are measured from middle grey, which keeps their floats small.
        self.origin = self.space.encode(np.full((1, 3), 128, np.uint8))[0].astype(np.float32)
        every = cut(picture, request.tile)
        firsts, self.sets, self.flips = distinct_tiles(pack_colors(every), self.orders)
        self.pixels: Pixels = every[firsts]
        self.shown: Flags = np.asarray(self.pixels[..., 3:].all(axis=2))
        count, size = self.shown.shape
        points = np.zeros((count, 4, -(-size // WIDTH) * WIDTH), np.float32)
        points[:, :3, :size] = (
            self.space.encode(self.pixels[..., :3].reshape(-1, 3)).reshape(count, size, 3).swapaxes(1, 2)
        )
        points[:, :3] -= self.origin[:, None]
        self.weights: Singles = np.zeros((count, size), np.float32)  # Of each pixel, shown or not.
        if mask is None:
            self.weights += np.bincount(self.sets)[:, None]
        else:
            weights = np.take_along_axis(cut(mask, request.tile), self.orders[self.flips], axis=1)
            np.add.at(self.weights, self.sets, np.maximum(weights, LEAST_WEIGHT))
        points[:, 3, :size] = self.weights * self.shown
        self.tiles, self.width = _with_squares(points), request.tile[0]
        self.lattice = self._lattice()

    def dithered(self, strength: float) -> "Grid":
        """Return the grid with each pixel moved to a level above or below it, by Bayer's pattern.

        Palettes that are fitted to that hold the colours on both sides, which dithering needs.
        """
        size = self.shown.shape[1]
        y, x = np.divmod(np.arange(size), self.width)
        offsets = (
            strength
            * (bayer()[y % BAYER_SIDE, x % BAYER_SIDE, None] - 0.5)
            * 255
            / top_levels(self.space.bits, 3)
        )
        points, grid = self.tiles.points.copy(), copy(self)
        points[:, :3, :size] = self.encode(rounded(self.pixels[..., :3] + offsets, self.space.bits)).swapaxes(
            1, 2
        )
        grid.tiles = _with_squares(points)
        return grid

    def encode(self, colors: Colors) -> Singles:
        """Return the points of RGB colours, in an array of any shape."""
        return np.asarray(
            self.space.encode(colors.reshape(-1, 3)).reshape(colors.shape) - self.origin, np.float32
        )

    def decode(self, points: Singles) -> Colors:
        """Return the colours of the request's bits that are nearest to points."""
        return self.space.decode((points + self.origin).reshape(-1, 3).astype(float)).reshape(points.shape)

    def spread(self, tiling: Tiling) -> Tiling:
        """Turn a tiling of the distinct tiles into one of all the picture's."""
        labels = np.take_along_axis(tiling.labels[self.sets], self.orders[self.flips], axis=1)
        return Tiling(tiling.palettes, tiling.assignment[self.sets], labels)

    def error(self, tiling: Tiling) -> float:
        """Return the weighted squared error of a tiling of the distinct tiles."""
        painted = self.encode(tiling.palettes)[tiling.assignment[:, None], tiling.labels].swapaxes(1, 2)
        points = self.tiles.points[..., : painted.shape[2]]
        return float((((points[:, :3] - painted) ** 2).sum(axis=1) * points[:, 3]).sum(dtype=float))

    def _lattice(self) -> Lattice | None:
        space, tops = self.space, top_levels(self.space.bits, 3).astype(np.int64)
        if not space.is_raw and sum(space.bits[:3]) > MAX_TABLE_BITS:
            return None
        levels = np.moveaxis(np.indices(((tops + 1) * (not space.is_raw)).tolist()), 0, -1)
        return Lattice(tops, space.scale / tops.mean(), self.encode(colors_of(levels, space.bits)))
