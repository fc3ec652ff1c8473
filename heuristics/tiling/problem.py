"""Tiled palettes as a problem for the annealing loop, and its moves. A descent follows each move."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from numpy.random import Generator

from vividq.objective.arrays import Flags, Floats, Indices, Singles
from vividq.objective.kernels.tiling import relax
from vividq.objective.kernels.tiling.palettes import Lattice, Solution, Tiles
from vividq.objective.kernels.tiling.relax import Batch, Descent

NO_LATTICE = Lattice(np.ones(3, np.int64), 0.0, np.zeros((0, 0, 0, 3), np.float32))
SHARES = {"clone": 5, "relocate": 5, "attract": 3, "shake": 3, "backdrop": 2}  # Of the moves, by name.
STEPS = 30  # The most in the descent after a move.
TOLERANCE = 1e-3  # The least gain, in units, for which a palette changes. It keeps a move's effects local.


def blank_solution(tiles: Tiles, centers: Singles) -> Solution:
    """Return a solution in which every pixel has the first entry."""
    count, _, pixels = tiles.points.shape
    sums = np.zeros((centers[..., 0].size, 4))
    weights = tiles.points[:, 3].astype(float)
    sums[0] = *np.einsum("tdn,tn->d", tiles.points[:, :3], weights), weights.sum()
    errors = np.zeros((len(centers), count), np.float32)
    return Solution(centers, errors, np.zeros(count, np.uint16), np.zeros((count, pixels), np.uint16), sums)


def share_color(centers: Singles, color: Singles) -> None:
    """Make a colour the first of every palette, in place of the entry that is nearest to it."""
    nearest = ((centers - color) ** 2).sum(axis=2).argmin(axis=1)
    centers[np.arange(len(centers)), nearest] = centers[:, 0]
    centers[:, 0] = color


class TileProblem:
    """Palettes, of which each tile takes its best. Scores are weighted means of the squared error."""

    def __init__(self, tiles: Tiles, centers: Singles, threads: int, halt: Flags) -> None:
        self.tiles, self.threads, self.halt = tiles, threads, halt
        self.fixed = 0  # 1 if the first entry is a backdrop.
        self.pool, self.solution = ThreadPoolExecutor(threads), blank_solution(tiles, centers)
        self.scale = 1 / (3 * self.solution.sums[0, 3])
        self.moves = [name for name in SHARES if name != "backdrop"]
        self.lattice: Lattice | None = None  # Until it is set, centres are real-valued.
        self.adopt(centers)

    def adopt(self, centers: Singles) -> None:
        """Make these the current palettes."""
        self.state, self.solution = centers, self.solution._replace(centers=centers)
        self.score = self.scale * relax.assign(self.tiles, self.solution)
        self.unit = self.score / len(centers)
        vars(self).pop("_hints", None)

    def descend(
        self, candidates: Singles, thresholds: Floats, rng: Generator, steps: int, everywhere: bool = False
    ) -> Floats:
        """Descend from candidates, in place, and return their scores."""
        lattice, count = self.lattice or NO_LATTICE, len(candidates)
        if self.lattice:
            relax.snap_all(lattice, candidates.reshape(-1, 3))
        candidates[:, :, : self.fixed] = candidates[:, :1, : self.fixed]
        how = Descent(steps, TOLERANCE * self.unit / self.scale, bool(self.lattice), self.fixed, everywhere)
        seeds, scores = rng.integers(1, 2**31 - 1, count), np.full(count, np.inf)
        batch = Batch(candidates, thresholds / self.scale, seeds, scores, np.zeros(1, np.int64))
        job = (self.tiles, self.solution, lattice, how, batch, self.halt)
        helpers = [self.pool.submit(relax.descend, *job) for _ in range(1, min(self.threads, count))]
        relax.descend(*job)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return np.asarray(self.scale * scores)

    def settle(self, rng: Generator, steps: int) -> None:
        """Descend from the current palettes."""
        self.descend(candidates := self.state[None].copy(), np.full(1, np.inf), rng, steps, everywhere=True)
        self.adopt(candidates[0])

    def try_moves(self, thresholds: Floats, rng: Generator) -> Floats:
        """Make a move for each threshold, and return the scores that they descend to."""
        shares = np.cumsum([SHARES[name] for name in self.moves])
        self.move_names = [
            self.moves[n] for n in shares.searchsorted(shares[-1] * rng.random(len(thresholds)))
        ]
        self.tried = self.state[None].repeat(len(thresholds), axis=0)
        for name, centers in zip(self.move_names, self.tried, strict=True):
            getattr(self, name)(centers, rng)
        return self.descend(self.tried, thresholds, rng, STEPS)

    def accept(self, index: int) -> None:
        """Move to one of the candidates last tried."""
        self.adopt(self.tried[index])

    @cached_property
    def _hints(self) -> tuple[Floats, Indices]:
        """The running sum of the tiles' errors, and the palettes from the least missed to the most."""
        errors, assignment = self.solution.errors.copy(), self.solution.assignment
        own = errors[assignment, (tiles := np.arange(len(assignment)))]
        errors[assignment, tiles] = np.inf
        return own.cumsum(dtype=float), np.bincount(
            assignment, errors.min(axis=0) - own, len(errors)
        ).argsort(kind="stable")

    def _draw_tile(self, rng: Generator) -> int:
        """Draw a tile in proportion to its error."""
        return int(self._hints[0].searchsorted(rng.random() * self._hints[0][-1]))

    def _draw_palette(self, rng: Generator) -> int:
        """Draw a palette, favouring those that their tiles would miss least."""
        return int(self._hints[1][int(rng.random() ** 2 * len(self.state))])

    def _draw_pixels(self, tile: int, count: int, rng: Generator) -> Singles:
        """Draw pixels of a tile in proportion to their error."""
        points = self.tiles.points[tile]
        offsets = points[:3].T - self.state.reshape(-1, 3)[self.solution.labels[tile]]
        running = (np.einsum("nd,nd->n", offsets, offsets) * points[3]).cumsum()
        return np.asarray(points[:3].T[running.searchsorted(rng.random(count) * running[-1])])

    def clone(self, centers: Singles, rng: Generator) -> None:
        """Replace a palette with a copy of a bad tile's, in which some entries go to that tile's pixels."""
        tile, p = self._draw_tile(rng), self._draw_palette(rng)
        centers[p] = centers[self.solution.assignment[tile]]
        entries = self.fixed + rng.permutation(centers.shape[1] - self.fixed)[: centers.shape[1] // 4 + 1]
        centers[p, entries] = self._draw_pixels(tile, len(entries), rng)

    def relocate(self, centers: Singles, rng: Generator) -> None:
        """Move one entry of a bad tile's palette to one of its pixels."""
        tile = self._draw_tile(rng)
        entry = rng.integers(self.fixed, centers.shape[1])
        centers[self.solution.assignment[tile], entry] = self._draw_pixels(tile, 1, rng)[0]

    def attract(self, centers: Singles, rng: Generator) -> None:
        """Give a bad tile's second best palette an entry from its pixels."""
        tile = self._draw_tile(rng)
        p = self.solution.errors[:, tile].argsort()[:2][-1]
        centers[p, rng.integers(self.fixed, centers.shape[1])] = self._draw_pixels(tile, 1, rng)[0]

    def shake(self, centers: Singles, rng: Generator) -> None:
        """Add noise to a palette."""
        free = centers[self.solution.assignment[self._draw_tile(rng)], self.fixed :]
        free += rng.normal(0, self.score**0.5, free.shape)

    def backdrop(self, centers: Singles, rng: Generator) -> None:
        """Move the backdrop to the mean of its pixels, or to any entry, whose likes then take its place."""
        sums = self.solution.sums[:: centers.shape[1]].sum(axis=0)
        if sums[3] > 0 and rng.random() < 0.5:
            centers[:, 0] = sums[:3] / sums[3]
        else:
            share_color(centers, self.state[rng.integers(len(centers)), rng.integers(centers.shape[1])])
