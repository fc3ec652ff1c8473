"""The labels so far, with hash tables that find what the next pixels might copy.

The history holds each label once, for runs to read, and then the rows. As in a PNG, one place parts each row
from the next, so distances in the history are those in the file.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Bytes, Integers, Labels
from vividq.objective.kernels.library import inner
from vividq.objective.kernels.perception.distortion import hashed

HOLD = 256  # The label of a pixel that keeps its colour from the frame before.
END = 257  # The label between rows. Its colour is so far off that no match survives it.
OLDER = END + 1  # The labels from here on are those of earlier scenes' palettes, which pixels may hold.
HISTORY_START = END + 1  # The place of the first row.
# The tables hash one, two and three labels. The last hashes four *nearest* labels, so it finds where the
# original repeats itself, whichever labels were chosen there.
TABLES, BY_NEAREST, HASH_BITS = 4, 3, 13
PADDING = 16  # After the history, so that a vector can be read at any place.
FIRST_CODE, CODES = 258, 4096  # Of GIF's LZW, with 256 colours.
CODE, BEGUN, FREE_CODE, OLDEST = range(4)


class MatchFinder(NamedTuple):
    """Labels, and the places where strings of them occur."""

    history: Annotated[Labels, f"{HISTORY_START} + height * (width + 1) + {PADDING}"]
    # Each bucket is a ring.
    places: Annotated[NDArray[np.uint32], f"{TABLES}, {1 << HASH_BITS}, ways", "ways > 0"]
    heads: Annotated[Bytes, f"{TABLES}, {1 << HASH_BITS}"]
    reaches: Annotated[Labels, "reaches"]  # For LZW, the length of the string that starts at each place.
    strings: Annotated[Labels, "strings"]  # For each code and label, the code of the two together,
    keys: Annotated[Integers, f"{CODES}"]  # which holds only if this leads back.
    # The open string's code and place, the next free code, the oldest place to copy.
    state: Annotated[Integers, "4"]


def new_match_finder(height: int, width: int, ways: int, lzw: bool) -> MatchFinder:
    """Make room for a band. `ways` is a power of two."""
    history = np.full(HISTORY_START + height * (width + 1) + PADDING, END, np.uint16)
    history[:END] = np.arange(END)
    return MatchFinder(
        history,
        places=np.zeros((TABLES, 1 << HASH_BITS, ways), np.uint32),
        heads=np.zeros((TABLES, 1 << HASH_BITS), np.uint8),
        reaches=np.zeros(len(history) * lzw, np.uint16),
        strings=np.zeros(CODES * END * lzw, np.uint16),
        keys=np.full(CODES, -1, np.int64),
        state=np.array([-1, HISTORY_START, FIRST_CODE, HISTORY_START], np.int64),
    )


@inner
def bucket_of(labels: Labels, at: int, table: int) -> uint64:
    """Hash the labels that start at a place."""
    key = uint64(0)
    for step in range(table + 1):
        key = key << uint64(9) | uint64(labels[uint64(at + step)])
    return hashed(key, HASH_BITS)


@inner
def recent_place(finder: MatchFinder, table: int, bucket: uint64, age: int) -> int:
    """Return one of the latest places in a bucket."""
    way = uint64(finder.heads[table, bucket] - age) & uint64(finder.places.shape[2] - 1)
    place: int = finder.places[table, bucket, way]
    return place


@inner
def _insert(finder: MatchFinder, table: int, bucket: uint64, place: int) -> None:
    finder.heads[table, bucket] += 1
    finder.places[table, bucket, uint64(finder.heads[table, bucket]) & uint64(finder.places.shape[2] - 1)] = (
        place
    )


@inner
def index_for_deflate(finder: MatchFinder, nearest: Labels, start: int, first: int, last: int) -> None:
    """Insert pixels of the row at `start`, but not the inside of runs, which would crowd out all else."""
    history = finder.history
    for x in range(first, last):
        here = uint64(start + x)
        label = history[here]
        if (
            (label != history[here - uint64(1)])
            | (label != history[here + uint64(1)])
            | (label != history[here + uint64(2)])
        ):
            for table in range(1, BY_NEAREST):
                _insert(finder, table, bucket_of(history, start + x, table), start + x)
            _insert(finder, BY_NEAREST, bucket_of(nearest, x, BY_NEAREST), start + x)


@inner
def index_for_lzw(finder: MatchFinder, start: int, width: int) -> None:
    """Read a row as a GIF's encoder will, and insert only the strings that it learns."""
    state, history = finder.state, finder.history
    for here in range(start, start + width):
        key = state[CODE] * END + history[here]
        if key >= 0 and finder.keys[finder.strings[key]] == key:
            state[CODE] = finder.strings[key]
            continue
        if state[FREE_CODE] == CODES:
            state[FREE_CODE], state[OLDEST] = FIRST_CODE, here
            for code in range(CODES):
                finder.keys[code] = -1
        elif key >= 0:
            finder.strings[key], finder.keys[state[FREE_CODE]] = state[FREE_CODE], key
            state[FREE_CODE] += 1
            finder.reaches[state[BEGUN]] = min(here + 1 - state[BEGUN], CODES)
            for table in range(min(here + 1 - state[BEGUN], BY_NEAREST)):
                _insert(finder, table, bucket_of(history, state[BEGUN], table), state[BEGUN])
        state[CODE], state[BEGUN] = history[here], here
