"""The labels so far, indexed so that a row can find what it might copy.

The tape holds each label once, for runs to read; then the frame before, if any; then the rows. As in a PNG,
one place parts each row from the next, so distances on the tape are those in the file.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import inner, kernel
from vividq.objective.terms import Array

U = np.uint64  # Indices without a sign spare Numba a test for negative ones.
END = 256  # The label between rows, whose colour is so far off that no copy survives it.
TABLES, HASH_BITS = 3, 13  # The tables hash one, two and three labels.
FIRST_CODE, CODES = 258, 4096  # Of GIF's LZW, with 256 colours.
CODE, BEGUN, FREE_CODE, OLDEST = range(4)


class Tape(NamedTuple):
    """Labels, and hash tables of the places where they occur."""

    labels: Array
    first: int  # The place of the first row.
    places: Array  # Tables × buckets × ways, each bucket a ring.
    heads: Array
    reaches: Array  # For LZW, the length of the string that starts at each place.
    strings: Array  # For each code and label, the code of the two together,
    keys: Array  # which holds only if this leads back.
    state: Array  # The open string's code and place, the next free code, and the oldest place to copy from.


@kernel
def new_tape(shape: tuple[int, ...], before: Array, ways: int, lzw: bool) -> Tape:
    """Make room for a band. `before` has the last frame's labels or no rows, and `ways` is a power of two."""
    height, width = shape
    first = END + 1 + len(before) * (width + 1)
    labels = np.full(first + height * (width + 1) + TABLES, END, np.uint16)
    for label in range(END):
        labels[label] = label
    for y in range(len(before)):
        for x in range(width):
            labels[END + 1 + y * (width + 1) + x] = before[y, x]
    state = np.full(4, first, np.int64)
    state[CODE], state[FREE_CODE] = -1, FIRST_CODE
    places, heads = (
        np.zeros((TABLES, 1 << HASH_BITS, ways), np.uint32),
        np.zeros((TABLES, 1 << HASH_BITS), np.uint8),
    )
    reaches, strings = np.zeros(len(labels) * lzw, np.uint16), np.zeros(CODES * END * lzw, np.uint16)
    return Tape(labels, first, places, heads, reaches, strings, np.full(CODES, -1, np.int64), state)


@inner
def bucket_of(labels: Array, at: int, table: int) -> U:
    """Hash the labels that start at a place."""
    key = U(0)
    for step in range(table + 1):
        key = key << U(9) | U(labels[U(at + step)])
    return key * U(0x9E3779B97F4A7C15) >> U(64 - HASH_BITS)


@inner
def recalled(tape: Tape, table: int, bucket: U, age: int) -> int:
    """Return one of the latest places in a bucket."""
    place: int = tape.places[table, bucket, U(tape.heads[table, bucket] - age) & U(tape.places.shape[2] - 1)]
    return place


@inner
def _note(tape: Tape, table: int, place: int) -> None:
    bucket = bucket_of(tape.labels, place, table)
    tape.heads[table, bucket] += 1
    tape.places[table, bucket, U(tape.heads[table, bucket]) & U(tape.places.shape[2] - 1)] = place


@inner
def index_for_deflate(tape: Tape, start: int, width: int) -> None:
    """Note every place of a row, but for the inside of runs, which would crowd out all else."""
    labels = tape.labels
    for here in range(start, start + width):
        label = labels[U(here)]
        if (label != labels[U(here - 1)]) | (label != labels[U(here + 1)]) | (label != labels[U(here + 2)]):
            for table in range(1, TABLES):
                _note(tape, table, here)


@inner
def index_for_lzw(tape: Tape, start: int, width: int) -> None:
    """Read a row as a GIF's encoder will, and note only the strings that it learns."""
    state = tape.state
    for here in range(start, start + width):
        key = state[CODE] * END + tape.labels[here]
        if key >= 0 and tape.keys[tape.strings[key]] == key:
            state[CODE] = tape.strings[key]
            continue
        if state[FREE_CODE] == CODES:
            state[FREE_CODE], state[OLDEST] = FIRST_CODE, here
            for code in range(CODES):
                tape.keys[code] = -1
        elif key >= 0:
            tape.strings[key], tape.keys[state[FREE_CODE]] = state[FREE_CODE], key
            state[FREE_CODE] += 1
            tape.reaches[state[BEGUN]] = min(here + 1 - state[BEGUN], CODES)
            for table in range(min(here + 1 - state[BEGUN], TABLES)):
                _note(tape, table, state[BEGUN])
        state[CODE], state[BEGUN] = tape.labels[here], here
