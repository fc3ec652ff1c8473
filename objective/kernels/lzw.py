"""GIF's LZW. It keeps a full table for as long as that beats a new one.

Pillow's always starts anew, which costs up to half as much again on text, tiles and patterns.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from vividq.objective.arrays import Bytes, ReadOnly
from vividq.objective.kernels.library import kernel

Codes = NDArray[np.uint16]

TABLE_SIZE, WIDEST = 4096, 12  # In codes, and in bits.
BLOCK_BYTES = 255
SLOT_BITS, SCATTER = 15, 0x9E3779B1  # A hash table that is an eighth full, and Knuth's multiplier.
MIN_STRING = 3  # Where strings average fewer pixels, as in photographs, an old table seldom gains.


def lzw_blocks(pixels: Bytes, bits: int) -> bytes:
    """Return the stream of pixels that are below ``2**bits``, in blocks that each start with their length."""
    codes = np.concatenate([*_stretches(pixels.ravel(), bits), np.array([2**bits + 1], np.uint16)])
    stream = np.empty(2 * len(codes), np.uint8)
    data = stream[: _pack(codes, bits, stream)].tobytes()
    blocks = (data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES))
    return b"".join(bytes([len(block)]) + block for block in blocks)


def _stretches(pixels: Bytes, bits: int) -> Iterator[Codes]:
    """Yield the codes of stretch after stretch, each as long as it takes to fill a new table."""
    at, clear, full = 0, 2**bits, None
    while at < len(pixels):
        table = np.zeros(2**SLOT_BITS, np.uint32)
        codes = np.full(TABLE_SIZE - clear, clear, np.uint16)
        end, count = _parse(pixels, at, len(pixels), table, clear + 2, codes[1:])
        if full is not None and end - at >= MIN_STRING * count:
            _, widths = np.frexp(clear + 1 + np.arange(count))
            as_costly = np.empty(1 + widths.sum() // WIDEST, np.uint16)
            reach, used = _parse(pixels, at, end, full, TABLE_SIZE, as_costly)
            if reach >= end:
                yield as_costly[:used]
                at = reach
                continue
        yield codes[: 1 + count]
        at, full = end, table


@kernel
def _parse(
    pixels: ReadOnly[Annotated[Bytes, "length"]],
    at: Annotated[int, "0 <= at"],
    stop: Annotated[int, "stop <= length"],
    table: Annotated[NDArray[np.uint32], f"{1 << SLOT_BITS}"],
    free: int,
    codes: Annotated[Codes, "room"],
) -> tuple[int, int]:
    """Write codes until they are full or pass pixel `stop`. Return the next pixel, and their number.

    A string's key is the code of all but its last pixel, and then that pixel. The hash table holds each key
    with its code below it. New strings get codes from `free` on.
    """
    count = 0
    while at < stop and count < len(codes):
        code = np.uint32(pixels[at])
        at += 1
        while at < len(pixels):
            key = np.uint32(code << 8 | pixels[np.uintp(at)])
            slot = np.uint32(key * SCATTER) >> np.uint32(32 - SLOT_BITS)
            while table[slot] and table[slot] >> WIDEST != key:
                slot = np.uint32((slot + 1) % 2**SLOT_BITS)
            if not table[slot]:
                if free < TABLE_SIZE:
                    table[slot] = key << WIDEST | free
                    free += 1
                break
            code, at = np.uint32(table[slot] % TABLE_SIZE), at + 1
        codes[count] = code
        count += 1
    return at, count


@kernel
def _pack(
    codes: Annotated[Codes, "count"],
    bits: int,
    stream: Annotated[Bytes, "room", f"room > count * {WIDEST} // 8"],
) -> int:
    """Write each code as wide as the decoder's table needs by then. Return the number of bytes."""
    clear, length, held, held_bits = 1 << bits, 0, 0, 0
    highest, width = clear + 1, bits + 1
    for code in codes:
        held |= int(code) << held_bits
        held_bits += width
        while held_bits >= 8:
            stream[length] = held & 255
            length, held, held_bits = length + 1, held >> 8, held_bits - 8
        highest += 1
        if code == clear:
            highest, width = clear + 1, bits + 1
        elif highest == 1 << width and width < WIDEST:
            width += 1
    stream[length] = held
    return length + (held_bits > 0)
