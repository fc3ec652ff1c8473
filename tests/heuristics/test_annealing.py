import numpy as np
import pytest

from vividq.heuristics.annealing import Schedule, anneal
from vividq.heuristics.budget import Budget


class Walk:
    """Steps left and right along a list of heights."""

    unit = 1.0

    def __init__(self, heights, steps=(-1, 1)):
        self.heights, self.steps, self.visited = np.array(heights, float), steps, []
        self.state, self.score = 0, heights[0]

    def try_moves(self, thresholds, rng):
        self.places = (self.state + rng.choice(self.steps, len(thresholds))).clip(0, len(self.heights) - 1)
        self.move_names = ["right" if place > self.state else "other" for place in self.places]
        return self.heights[self.places]

    def accept(self, index):
        self.state = self.places[index]
        self.score = self.heights[self.state]
        self.visited.append(self.state)


def search(walk, temperature, tenure=8, budget=None):
    schedule = Schedule(60, 8, temperature, temperature, tenure)
    return anneal(walk, schedule, np.random.default_rng(0), budget or Budget())[0]


def test_a_cold_search_stays_in_its_valley():
    assert search(Walk([3, 2, 4, 0]), 1e-9) == 1


def test_a_warm_search_crosses_a_ridge_and_returns_the_best_not_the_last():
    walk = Walk([3, 2, 4, 0, 1, 5])
    assert search(walk, 2) == 3
    assert walk.state != 3


def test_recent_solutions_are_not_revisited():
    heights = [0, 1, 2, 3, 4, 5]
    tabu, free = Walk(heights), Walk(heights)
    search(tabu, 2)
    search(free, 2, tenure=0)
    assert tabu.visited == [1, 2, 3, 4, 5]
    assert len(free.visited) > len(set(free.visited))


def test_a_tabu_move_is_taken_if_it_is_a_new_best():
    assert search(Walk([1, 0.999, 0.998], steps=[1]), 1) == 2


def test_the_statistics_count_each_outcome():
    # Two steps down to new bests and one uphill. After that the walk stays at its end, which is tabu.
    search(Walk([30, 20, 10, 10.9], steps=[1]), 2, budget=(budget := Budget()))
    rounds, moves = budget.statistics.rounds, budget.statistics.moves
    assert [each.score for each in rounds] == [20, 10] + [10.9] * 58
    assert {each.temperature for each in rounds} == {2}
    assert moves == {"right": (3 * 8, 3, 2, 0), "other": (57 * 8, 0, 0, 57 * 8)}


def test_a_tabu_move_that_fails_the_metropolis_rule_is_not_counted_as_refused():
    search(Walk([0, 0.2], steps=[1]), 1, budget=(budget := Budget()))
    assert budget.statistics.moves["right"].tabu / (60 * 8) == pytest.approx(np.exp(-0.2), abs=0.06)


def test_stop_iteration_from_the_callback_ends_the_search():
    def stop_at_seven(progress):
        if progress.score <= 7:
            raise StopIteration

    budget = Budget(on_progress=stop_at_seven)
    assert search(Walk(range(9, 0, -1), steps=[1]), 1, budget=budget) == 2
    assert budget.stop_reason == "interrupted"


def test_without_heat_a_tabu_list_crosses_a_ridge_and_descent_does_not():
    for tenure, end in ((8, 3), (0, 1)):
        schedule = Schedule(20, 8, 1, 1, tenure, heat=0)
        assert anneal(Walk([3, 2, 40, 0]), schedule, np.random.default_rng(0), Budget())[0] == end
