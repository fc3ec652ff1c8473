"""The lower bound's plan: ever finer grids, each at the weakest caps, and then if need be integer colours."""

import numpy as np

from vividq.objective.arrays import Colors, Floats
from vividq.objective.bound.caps import CAPS, CapBounds, unlimited_colors
from vividq.objective.bound.cells import Cells
from vividq.objective.bound.integer_caps import IntegerCaps
from vividq.objective.bound.multipliers import Tuner
from vividq.objective.bound.pixel_objective import pixel_objective
from vividq.objective.bound.spreading import Grid
from vividq.objective.histogram import Histogram
from vividq.objective.terms import Weights, cluster_means, corner_costs, tally
from vividq.objective.threads import ThreadPool

FIRST_CELLS = 24  # For each centre. With fewer, spreading loses about as much as the colour limit adds.
MAX_CELLS = 1 << 17  # Bounds time and memory.
MAX_GROWTH = 4.0  # Of the cells in one step, so that a poor guess does not overshoot far.
LOSS_SHARE = 0.3  # Of the gap so far, that a stage's grid may lose by spreading.
LAST_LOSS_SHARE = 0.55  # Of the gap asked for. The rest goes to the multipliers and to integer colours.
ACCURACY_SHARE = 0.06  # Of the gap so far, that a stage's multipliers, and its caps, may each give away.
MIN_PROGRESS = 0.2  # A stage that closes less of the gap than this has stalled.
SPARE = 4.0  # A cap that passes the bar by this many accuracies needs no more work.
MAX_INTEGER_CELLS = 1 << 19  # Spreading loses about as much as integer colours add, so it is avoided there.
INTEGER_GAP = 8.0  # Integer colours take over once the gap is this few times what rounding costs the palette.
WIDEST_GAP = 3 * 255.0**2  # The worst squared error. Only the charge for distinct colours can exceed it.


class LowerBound:
    """A score that no picture of at most `colors` colours can beat. `score` is valid at every moment.

    `palette` should be a good one. It only guides the work.
    """

    def __init__(self, histogram: Histogram, palette: Colors, colors: int, weights: Weights) -> None:
        self.objective, self.palette, self.colors = pixel_objective(weights), palette.astype(float), colors
        self.cells = Cells(histogram, self.palette, self.objective)
        floor = unlimited_colors(self.cells.colors, self.cells.counts, self.objective)
        self.caps = CapBounds(floor, self.objective.cap_price)
        sums = histogram.level(FIRST_CELLS * colors).sums()
        clusters = tally(self.objective.labels(cluster_means(sums), self.palette), sums, len(palette))
        # A cap above this holds none of the palette's centres back.
        self._slack_cap = corner_costs(cluster_means(clusters)).max() - self.objective.pull
        self._integer_caps: IntegerCaps | None = None
        self._cell_count = min(FIRST_CELLS * colors, MAX_CELLS)

    @property
    def score(self) -> float:
        """The best bound proven so far."""
        return self.objective.scale * (self._integer_caps or self.caps).lowest

    def tighten(self, upper: float, target: float, threads: ThreadPool) -> None:
        """Work until the bound reaches `target` or stops rising. `upper` is a score that can be reached."""
        if self.score >= target or not self.objective.scale or len(self.cells.counts) <= self.colors:
            return
        upper, target = (min(score / self.objective.scale, WIDEST_GAP) for score in (upper, target))
        tuner = Tuner(self.palette, self.colors, self.objective, threads)
        exact, rounding = self._measure_palette()
        # Real-valued colours can save `rounding`, and their bound stops short by up to half as much again.
        needs_integers, stalled = upper - target < 1.5 * rounding, False
        while self.caps.lowest < target and not stalled:
            gap = upper - self.caps.lowest
            loss = max(LOSS_SHARE * gap, LAST_LOSS_SHARE * min(upper - target, gap))
            self._stage(tuner, self._grid(exact, loss, threads), ACCURACY_SHARE * gap, target)
            # Other palettes may lose far more on a grid than ours, so only the finest can show a stall.
            stalled = upper - self.caps.lowest >= (1 - MIN_PROGRESS) * gap and not self._refine(MAX_GROWTH)
            if (needs_integers or stalled) and upper - INTEGER_GAP * rounding < self.caps.lowest < target:
                grid = self.cells.grid(MAX_INTEGER_CELLS)
                self._integer_caps = IntegerCaps(tuner, grid, self.caps.at_squared_caps(), upper)
                self._integer_caps.tighten(target)
                return

    def _measure_palette(self) -> tuple[float, float]:
        """Return the palette's mean price, and about what real-valued centres would save on its clusters."""
        objective, colors, shares = (
            self.objective,
            self.cells.colors,
            self.cells.counts / self.cells.counts.sum(),
        )
        labels = objective.labels(colors, self.palette)
        masses, *moments = (np.bincount(labels, shares * x, len(self.palette)) for x in (1, *colors.T))
        means = np.column_stack(moments) / np.maximum(masses, 1e-300)[:, None]
        held = (
            masses @ objective.paid(means, self.palette)
            + 2 * objective.cap_price * corner_costs(self.palette).max()
        )
        free = objective.ideal(corner_costs(means), CAPS[:, None]) @ masses + 2 * objective.cap_price * CAPS
        # Plain rounding adds a quarter, and the cap about half the root of its price. More is a poor palette.
        most = 2 * (0.25 + objective.cap_price**0.5 / 2)
        return float((shares * objective.paid(colors, self.palette[labels])).sum()), min(
            held - free.min(), most
        )

    def _refine(self, growth: float) -> bool:
        """Take more cells for the next grid, or tell that there are no more to take."""
        before = self._cell_count
        self._cell_count = min(int(before * growth), MAX_CELLS, len(self.cells.counts))
        return self._cell_count > before

    def _mean_price(self, points: Floats, weights: Floats) -> float:
        prices = self.objective.paid(points, self.palette[self.objective.labels(points, self.palette)])
        return float(np.average(prices, weights=weights))

    def _grid(self, exact: float, allowed: float, threads: ThreadPool) -> Grid:
        """Return a grid on which the palette's mean price is no more than `allowed` below `exact`."""
        while True:
            threads.pulse()
            grid = self.cells.grid(self._cell_count)
            loss = exact - (self._mean_price(grid.points, grid.weights) - grid.excess)
            # The loss falls a little slower than the cells grow.
            if loss <= allowed or not self._refine(min(1.1 * (loss / allowed) ** 1.3, MAX_GROWTH)):
                return grid

    def _stage(self, tuner: Tuner, grid: Grid, accuracy: float, target: float) -> None:
        """Work on the weakest cap, until it is hardly weaker than those that this stage has done."""
        caps, last = self.caps, len(CAPS) - 1
        done: list[int] = []
        bar = np.inf  # The weakest of those done, which this stage cannot pass.
        while caps.lowest < target and (index := caps.weakest) not in done:
            if caps.totals[index] > bar - accuracy and bar < target + accuracy / 4:
                return  # With the target well under the bar, more caps would have reached it.
            if CAPS[index] > self._slack_cap and last not in done:
                index = last  # The largest cap's bound is then as good, and it holds at every other.
            charge = 2 * self.objective.cap_price * CAPS[index]
            enough = min(bar, target) + SPARE * accuracy - charge
            for bound in tuner.bounds(grid, float(CAPS[index]), accuracy, enough):
                caps.add(index, bound)
            done.append(index)
            bar = caps.totals[done].min()
