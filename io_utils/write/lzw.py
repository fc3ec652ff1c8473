"""GIF's LZW. It keeps a full table for as long as that beats a new one.

Pillow's always starts anew, which costs up to half as much again on text, tiles and patterns. This is the
one part of writing files that is compiled.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vividq.objective.backends.cpu.jit import kernel

Bytes = NDArray[np.uint8]
Codes = NDArray[np.uint16]

TABLE_SIZE, WIDEST = 4096, 12  # In codes, and in bits.
BLOCK_BYTES = 255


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
        table = np.empty(TABLE_SIZE << bits, np.uint16), np.full(TABLE_SIZE, -1, np.int32)
        codes = np.full(TABLE_SIZE - clear, clear, np.uint16)
        end, count = _parse(pixels, at, len(pixels), bits, *table, clear + 2, codes[1:])
        if full:
            _, widths = np.frexp(clear + 1 + np.arange(count))
            as_costly = np.empty(1 + widths.sum() // WIDEST, np.uint16)
            reach, used = _parse(pixels, at, end, bits, *full, TABLE_SIZE, as_costly)
            if reach >= end:
                yield as_costly[:used]
                at = reach
                continue
        yield codes[: 1 + count]
        at, full = end, table


@kernel
def _parse(
    pixels: Bytes,
    at: int,
    stop: int,
    bits: int,
    longer: Codes,
    keys: NDArray[np.int32],
    free: int,
    codes: Codes,
) -> tuple[int, int]:
    """Write codes until they are full or pass pixel `stop`. Return the next pixel, and their number.

    A string's key is its last pixel after the code of the rest. Its code is ``longer[key]``, provided that
    `keys` leads back from there, so `longer` never needs clearing. New strings get codes from `free` on.
    """
    count = 0
    while at < stop and count < len(codes):
        code = np.int64(pixels[at])
        at += 1
        while at < len(pixels):
            key = code << bits | pixels[at]
            known = longer[key] % TABLE_SIZE
            if keys[known] != key:
                if free < TABLE_SIZE:
                    longer[key], keys[free] = free, key
                    free += 1
                break
            code, at = known, at + 1
        codes[count] = code
        count += 1
    return at, count


@kernel
def _pack(codes: Codes, bits: int, stream: Bytes) -> int:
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
