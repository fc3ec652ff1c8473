"""A near-optimal LZ77 parse of bytes that lie mostly in runs, as a screenshot's labels do.

Any match that leaves a run lines the end of that run up with the end of an earlier one. So matches are sought
once for each run, and the shortest path visits only the places where a token can end. The time follows the
number of runs, where a general encoder's follows the number of bytes.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy import int32, uint32, uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Bytes, Integers
from vividq.objective.kernels.deflate_limits import LONGEST, SHORTEST, WINDOW
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.lzw import SCATTER

Ints: TypeAlias = NDArray[int32]

CHAINS, DEPTH = 3, 16  # Hash chain n links the runs that 2n equal runs and one equal byte follow.
HASH_BITS = 16
MAX_MATCHES = 8  # For each run.
SHORT_RUN = 12  # Such a run may be cheaper to copy whole from an earlier one than to start with a literal.
RING, UNREACHED = 512, 2**63 - 1  # A ring of places is longer than any token.


class Runs(NamedTuple):
    """Where each run starts, and then where the last ends; and the byte of each."""

    starts: Annotated[Ints, "runs + 1"]
    values: Annotated[Bytes, "runs"]


def runs_of(data: Bytes) -> Runs:
    """Split at least one byte into runs."""
    starts = np.flatnonzero(np.r_[True, data[1:] != data[:-1], True]).astype(int32)
    return Runs(starts, data[starts[:-1]])


class Matches(NamedTuple):
    """For each run, the matches up to or across its end that no nearer one beats on both sides."""

    firsts: Annotated[Ints, "runs + 1"]  # Each run's first row.
    # The distance, and the number of bytes that match before the end and after it.
    rows: Annotated[Ints, "matches, 3"]


class Costs(NamedTuple):
    """Those of each literal, each length of a match and each distance, in any whole unit."""

    literals: Annotated[Ints, "256"]
    lengths: Annotated[Ints, f"{LONGEST + 1}"]
    distances: Annotated[Ints, f"{WINDOW + 1}"]
    # For each length, the greatest one under it that costs less, or 0.
    cheaper: Annotated[Ints, f"{LONGEST + 1}"]


@kernel
def find_matches(runs: Runs) -> Matches:
    """Compare the end of each run with the latest ones in its hash chains."""
    starts, count = runs.starts, len(runs.values)
    keys = np.zeros(count + 2 * CHAINS, uint32)  # A run's length, and below that its byte.
    for n in range(count):
        keys[n] = (starts[n + 1] - starts[n]) << 8 | runs.values[n]
    firsts, rows = np.zeros(count + 1, int32), np.empty((count * MAX_MATCHES, 3), int32)
    heads, links = np.zeros((CHAINS, 1 << HASH_BITS), int32), np.zeros((CHAINS, count), int32)
    ends = np.zeros((256, SHORT_RUN + 1), int32)  # Of the latest run of each byte that is at least so long.
    for n in range(1, count):  # An end is known by the run that follows it.
        key, oldest, firsts[n] = uint32(runs.values[n - 1]), n, firsts[n - 1]
        length, latest = starts[n] - starts[n - 1], ends[key]
        if SHORTEST <= length <= SHORT_RUN and latest[length] and starts[n] - latest[length] <= WINDOW:
            rows[firsts[n], 0], rows[firsts[n], 1], rows[firsts[n], 2] = starts[n] - latest[length], length, 0
            firsts[n] += 1
        for shorter in range(SHORTEST, min(length, SHORT_RUN) + 1):
            latest[shorter] = starts[n]
        for chain in range(CHAINS):
            bucket = uint32((key * SCATTER + (keys[n + 2 * chain] & 255)) * SCATTER) >> 32 - HASH_BITS
            key = uint32((key * SCATTER + keys[n + 2 * chain]) * SCATTER + keys[n + 2 * chain + 1])
            other = int(heads[chain, bucket])
            links[chain, n], heads[chain, bucket] = other, n
            for _ in range(DEPTH if oldest else 0):
                if not other or starts[n] - starts[other] > WINDOW:
                    oldest = 0  # The later chains hold no run that this one lacks.
                    break
                if other < oldest:
                    is_unbeatable = _offer(Matches(firsts, rows), keys, n, other, starts[n] - starts[other])
                    oldest = 0 if is_unbeatable else other
                other = links[chain, other]
    firsts[count] = firsts[count - 1]
    return Matches(firsts, rows[: firsts[count]])


@inner
def _offer(matches: Matches, keys: NDArray[uint32], n: int, other: int, distance: int) -> bool:
    """Add the match between the ends before two runs, unless a nearer one beats it. Tell if none could."""
    (firsts, rows), after = matches, 0
    for step in range(LONGEST):
        ours, theirs = keys[uint64(n + step)], keys[uint64(other + step)]
        after = min(after + _shared(ours, theirs), LONGEST - 1)
        if ours != theirs or after == LONGEST - 1:
            break
    before = min(_shared(keys[n - 1], keys[other - 1]), LONGEST - 1)
    is_beaten = (min(before, after) == 0) | (before + after < SHORTEST)
    for row in range(firsts[n - 1], firsts[n]):
        is_beaten |= (rows[uint64(row), 1] >= before) & (rows[uint64(row), 2] >= after)
    if not is_beaten:
        row = min(firsts[n], firsts[n - 1] + MAX_MATCHES - 1)
        rows[row, 0], rows[row, 1], rows[row, 2], firsts[n] = distance, before, after, row + 1
    return bool(after == LONGEST - 1 and before == min(keys[n - 1] >> 8, LONGEST - 1))


@inner
def _shared(ours: int, theirs: int) -> int:
    """Return the number of bytes that two runs have in common, given their keys."""
    return 0 if (ours ^ theirs) & 255 else min(ours, theirs) >> 8


@kernel
def shortest_parse(
    runs: Runs, matches: Matches, costs: Costs, begin: int, end: int, tries: int
) -> Annotated[Ints, "tokens, 3"]:
    """Return the place, the length and the distance of each token from byte `begin` to `end`.

    A literal has length 1 and distance 0. Each match is tried at up to `tries` lengths.
    """
    paths = np.full(RING, UNREACHED, np.int64)  # To the next places: the least cost, above the last token.
    tokens, count, run = np.empty((end - begin + 1, 3), int32), 0, 0
    paths[begin % RING] = 0
    for at in range(begin, end + 1):
        path = paths[uint64(at) % uint64(RING)]
        if path == UNREACHED:
            continue
        paths[at % RING], length = UNREACHED, path & 0xFFFF
        tokens[count, 0], tokens[count, 1], tokens[count, 2] = at - length, length, path >> 16 & 0xFFFF
        count += 1
        while run + 1 < len(runs.values) and runs.starts[run + 1] <= at:
            run += 1
        _try_tokens(paths, runs, matches, costs, run, at, min(end - at, LONGEST), path >> 32, tries)
    first = count
    for n in range(count - 1, 0, -1):  # Keep those on the best path.
        if tokens[n, 0] + tokens[n, 1] == end:
            first, end = first - 1, tokens[n, 0]
            tokens[first, 0], tokens[first, 1], tokens[first, 2] = end, tokens[n, 1], tokens[n, 2]
    return tokens[first:count]


@inner
def _try_tokens(
    paths: Integers,
    runs: Runs,
    matches: Matches,
    costs: Costs,
    run: int,
    at: int,
    room: int,
    paid: int,
    tries: int,
) -> None:
    left, is_inside, reached = runs.starts[run + 1] - at, runs.starts[run] < at, 0
    if min(left, room) <= SHORTEST or not is_inside:
        _relax(paths, at, paid + costs.literals[runs.values[run]], 1, 0)
    if is_inside:
        _try_match(paths, costs, at, paid, 1, min(left, room), 0, tries if left < 2 * LONGEST else 1)
    for row in range(matches.firsts[run], matches.firsts[run + 1] if left < 2 * LONGEST else 0):
        distance, before, after = matches.rows[row, 0], matches.rows[row, 1], matches.rows[row, 2]
        if is_inside:  # Go on in the run, up to where this match could begin.
            _try_match(paths, costs, at, paid, 1, min(left - min(before, LONGEST - after), room), 0, 1)
        if left <= before:
            length = min(left + after, room)
            _try_match(paths, costs, at, paid, distance, length, min(reached, length - 1), tries)
            reached = max(reached, length)


@inner
def _try_match(
    paths: Integers, costs: Costs, at: int, paid: int, distance: int, length: int, reached: int, tries: int
) -> None:
    """Try the whole length, one less, and ever cheaper ones, down to what a nearer match has `reached`."""
    for n in range(tries):
        if length <= max(reached, SHORTEST - 1):
            break
        cost = paid + costs.lengths[uint64(length)] + costs.distances[uint64(distance)]
        _relax(paths, at, cost, length, distance)
        length = costs.cheaper[uint64(length)] if n else length - 1


@inner
def _relax(paths: Integers, at: int, cost: int, length: int, distance: int) -> None:
    slot = uint64(at + length) % uint64(RING)
    paths[slot] = min(paths[slot], cost << 32 | distance << 16 | length)
