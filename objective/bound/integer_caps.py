"""The bound over integer colours, at the few caps that the bound over real-valued ones leaves open.

Squared caps are whole numbers. Each range of them gets multipliers of its own, by step 6 of docs/bound.md.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from math import sqrt
from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Centers, Floats, Integers
from vividq.objective.bound.caps import ALLOWANCE, SQUARED_CAPS
from vividq.objective.bound.dual import dual_bound, largest_gain
from vividq.objective.bound.integer_candidates import LEADERS, improved, moved
from vividq.objective.bound.lbfgs import descent
from vividq.objective.bound.multipliers import Tuner
from vividq.objective.bound.soft_dual import SoftDual
from vividq.objective.bound.spreading import Grid
from vividq.objective.kernels.branch_and_bound import Query
from vividq.objective.terms import corner_costs

MAX_NARROWING = 40.0  # Of the gap in one pass over the caps. Multipliers converge slowly from further off.
MIN_GAP = 0.005  # The allowances for rounding can take this much.
ACCURACY_SHARE = 0.7  # Of the gap aimed at. The smooth dual's optimum is far nearer than its accuracy says.
MARGIN_SHARE = 0.05  # Of that gap, by which the candidates must pass the goal before a proof is tried.
RETREAT = 1.5  # When one cap cannot reach the goal, the gap aimed at becomes this many times that cap's.

EVALUATIONS = 10  # In a round of descent.
MAX_ROUNDS = 30  # For one range of caps.
PATIENCE = 4  # A range is narrowed unless this many times its last round's progress would reach the goal.
LONE_WINDOW = 6  # A single cap is judged on this many rounds' progress, since its failure lowers the goal.
FIRST_WIDTH = 8  # In squared caps.
NARROWING = 0.65  # Of a range that failed.
USUAL_ROUNDS = 6  # The next range is wider if this one took fewer. That balances descent against proofs.


class Start(NamedTuple):
    """Where the work on a neighbouring range of caps ended."""

    cap: float
    premiums: Floats  # Each multiplier less the point's ideal price.
    candidates: Centers


def surcharge_rates(grid: Grid, cap_price: float) -> Floats:
    """Share out the cap's price, ``2 * cap_price``, among the points that press on the cap, by how hard."""
    costs, low, high = corner_costs(grid.points), -cap_price, 221.0
    for _ in range(30):
        middle = (low + high) / 2
        too_much = (grid.weights * np.maximum(costs - middle, 0)).sum() > cap_price * (1 - 1e-6)
        low, high = (middle, high) if too_much else (low, middle)
    return 2 * np.maximum(costs - high, 0)


class IntegerCaps:
    """Lower bounds on the whole objective at each of `SQUARED_CAPS`, given some to begin with."""

    def __init__(self, tuner: Tuner, grid: Grid, totals: Floats, upper: float) -> None:
        self.tuner, self.objective, self.grid = tuner, tuner.objective, grid
        self.totals, self.upper, self.goal = totals, upper, -np.inf
        self.rates = surcharge_rates(grid, self.objective.cap_price)
        self.masses, self.costs = tuner.masses(grid), corner_costs(grid.points)

    @property
    def lowest(self) -> float:
        """The bound at any cap."""
        return float(self.totals.min())

    def tighten(self, target: float) -> None:
        """Raise the bounds to `target`, or as near as they will go.

        The palette's own cap comes first, as the likeliest to fail. Then two sweeps move away from it.
        """
        own = round(corner_costs(self.tuner.palette).max() ** 2)
        if not self.objective.cap_price:
            own = len(SQUARED_CAPS) - 1  # The largest cap's bound then holds at every other.
        ideal = self.objective.ideal(self.costs, cap := sqrt(own))
        start = Start(cap, *self.tuner.start(self.grid, cap, ideal, self.masses))
        while self.lowest < (target := min(target, self.upper - MIN_GAP)):
            # A pass costs the more, the narrower its gap, so any before the last stays well short of it.
            gap = self.upper - self.lowest
            narrowing = gap / (self.upper - target)
            halfway = self.upper - gap / min(sqrt(narrowing), MAX_NARROWING / 2)
            self.goal = wanted = target if narrowing <= MAX_NARROWING else halfway
            start, _, _ = self._cover(own, own, start)
            sweeps = [
                self._sweep(SQUARED_CAPS[:own][::-1], start),
                self._sweep(SQUARED_CAPS[own + 1 :], start),
            ]
            weakest = [next(sweep, np.inf) for sweep in sweeps]
            while min(weakest) < np.inf:
                side = int(np.argmin(weakest))
                weakest[side] = next(sweeps[side], np.inf)
            if self.goal < wanted:
                return

    def _sweep(self, squares: Integers, start: Start) -> Iterator[float]:
        """Bring these squared caps to the goal in order. Before each range, yield their lowest bound."""
        width = float(FIRST_WIDTH)
        while len(short := squares[self.totals[squares] < self.goal]):
            yield self.totals[short].min()
            near, far = short[0], short[np.abs(short - short[0]) <= width][-1]
            start, covered, rounds = self._cover(int(near), int(far), start)
            width = covered * min(max(sqrt(USUAL_ROUNDS / rounds), 1), 2)

    def _cover(self, near: int, far: int, start: Start) -> tuple[Start, int, int]:
        """Bring a range of squared caps to the goal, giving up its far end as need be, or lower the goal.

        Return where that ended, the number of caps covered, and the rounds taken.
        """
        rounds = 0
        while True:
            start, more = self._prove(min(near, far), max(near, far), start)
            rounds += more
            if near == far or min(self.totals[near], self.totals[far]) >= self.goal:
                self.goal = min(self.goal, self.totals[near])
                return start, abs(far - near) + 1, rounds
            far = near + int((far - near) * NARROWING)

    def _prove(self, first: int, last: int, start: Start) -> tuple[Start, int]:
        """Tune multipliers for a range of squared caps, until they prove the goal or show little hope."""
        colors, threads, pull = self.tuner.colors, self.tuner.threads, self.objective.pull
        caps, gap = (sqrt(first), sqrt(last)), self.upper - self.goal
        dual = SoftDual(self.grid, self.masses, self.rates, pull, caps, colors, ACCURACY_SHARE * gap, threads)
        ideal = self.objective.ideal(self.costs, caps[0])
        multipliers = ideal + start.premiums
        candidates = improved(moved(start.candidates, start.cap, caps[1]), dual, multipliers)
        rounds = 0
        while rounds < MAX_ROUNDS:
            estimate = partial(self._estimate, dual, candidates)
            steps = descent(partial(dual.loss, dual.planes(candidates)), multipliers, dual.scales)
            multipliers, estimates = self._descend(steps, estimate, LONE_WINDOW if first == last else 1)
            rounds += len(estimates)
            if estimates[-1] < self._aim and first < last:
                break
            if estimates[-1] < self._aim:
                self.goal = min(self.goal, self.upper - RETREAT * (self.upper - estimates[-1]))
            candidates = improved(candidates, dual, multipliers)
            wanted = (self.goal + self._aim) / 2
            if self._estimate(dual, candidates, multipliers) >= wanted:
                threshold = (self._total(multipliers, 0.0, caps[0]) - wanted) / colors
                query = Query(pull, *caps, integer=True, threshold=threshold, tolerance=0.0)
                gain, peaks = largest_gain(self.grid, multipliers, self.rates, query, threads)
                self._add(last, caps[0], total := self._total(multipliers, gain, caps[0]))
                if total >= self.goal:
                    break
                found = peaks[np.argsort(-peaks[:, 3])[: LEADERS * colors], :3]
                candidates = improved(np.vstack([candidates, found]), dual, multipliers)
        return Start(caps[0], multipliers - ideal, candidates), rounds

    @property
    def _aim(self) -> float:
        return self.goal + MARGIN_SHARE * (self.upper - self.goal)

    def _descend(
        self, steps: Iterator[Floats], estimate: Callable[[Floats], float], window: int
    ) -> tuple[Floats, list[float]]:
        """Take steps until the estimate passes the goal or rises too slowly. Return each round's too."""
        estimates: list[float] = []
        while True:
            *_, multipliers = islice(steps, EVALUATIONS)
            estimates.append(now := estimate(multipliers))
            slow = len(estimates) > window and now + PATIENCE * (now - estimates[-1 - window]) < self.goal
            if slow or now >= self._aim or len(estimates) == MAX_ROUNDS:
                return multipliers, estimates

    def _estimate(self, dual: SoftDual, candidates: Centers, multipliers: Floats) -> float:
        """Return what the bound would be if no centre gained more than the candidates do."""
        return self._total(multipliers, dual.gains(candidates, multipliers).max(), dual.caps[0])

    def _total(self, multipliers: Floats, gain: float, least_cap: float) -> float:
        """Return the bound on a range of caps, given that no centre gains more than `gain`."""
        mean = dual_bound(self.grid, multipliers, self.tuner.colors, gain)
        return mean + 2 * self.objective.cap_price * least_cap - ALLOWANCE

    def _add(self, last: int, least_cap: float, total: float) -> None:
        """Take in a range's bound. It holds at smaller caps too, less what those save of the cap's price."""
        saved = 2 * self.objective.cap_price * np.maximum(least_cap - np.sqrt(SQUARED_CAPS[: last + 1]), 0)
        self.totals[: last + 1] = np.maximum(self.totals[: last + 1], total - saved)
