import numpy as np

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


def test_stop_iteration_from_the_callback_ends_the_search():
    def stop_at_seven(progress):
        if progress.score <= 7:
            raise StopIteration

    budget = Budget(on_progress=stop_at_seven)
    assert search(Walk(range(9, 0, -1), steps=[1]), 1, budget=budget) == 2
    assert budget.stop_reason == "interrupted"
