"""What a search did: a log of its rounds, which is summed by move only when that is asked for."""

from collections import Counter
from itertools import chain, compress
from typing import NamedTuple

from vividq.objective.arrays import Flags


class Round(NamedTuple):
    """One round of annealing."""

    stage: str
    score: float  # Of the current solution, after the round.
    temperature: float  # In the score's units.
    moves: list[str]  # The move that made each candidate.
    refused: Flags  # The candidates that passed the Metropolis rule, but were tabu.
    accepted: int | None  # The index of the candidate that became the current solution.
    improved: bool  # Whether that was the best so far of this start and stage.


class MoveCounts(NamedTuple):
    """What became of one move's candidates. `Round` defines the outcomes."""

    tried: int
    accepted: int
    improved: int
    tabu: int


class Statistics:
    """The `rounds` of a search, in order, and the counts of its `moves`, by name."""

    def __init__(self) -> None:
        self.rounds: list[Round] = []
        self.offered: list[str] = []  # These moves are listed even if they were never tried.
        self.stage = ""

    def log(
        self,
        score: float,
        best: float,
        temperature: float,
        moves: list[str],
        refused: Flags,
        chosen: int | None,
    ) -> None:
        """Add a round of the current stage, before which the `best` score was known."""
        self.rounds.append(Round(self.stage, score, temperature, moves, refused, chosen, score < best))

    @property
    def moves(self) -> dict[str, MoveCounts]:
        """How often each move was tried, was accepted, gave a new best and was refused as tabu."""
        tried = Counter(chain.from_iterable(each.moves for each in self.rounds))
        tabu = Counter(chain.from_iterable(compress(each.moves, each.refused) for each in self.rounds))
        won = [
            (each.moves[each.accepted], each.improved) for each in self.rounds if each.accepted is not None
        ]
        accepted, improved = Counter(name for name, _ in won), Counter(name for name, new in won if new)
        return {
            name: MoveCounts(tried[name], accepted[name], improved[name], tabu[name])
            for name in [*self.offered, *tried]
        }

    def __repr__(self) -> str:
        return f"Statistics({len(self.rounds)} rounds, moves={self.moves})"
