"""A chunk by which ``solve`` knows its own PNGs again, and that nobody has changed them."""

import json
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

from vividq.io_utils.read.png_quirks import chunks_of
from vividq.io_utils.write.png import packed_chunk

FORMAT_VERSION = 1
_NAME = b"vqSL"  # Private, and marked as one that editors must drop.
_END_BYTES = 12


class Seal(NamedTuple):
    """What a picture is a result of. It holds no times, so a seed still fixes the file's bytes."""

    original: str  # The `digest` of the pixels that were solved, and for a sheet of the result's too.
    stop_reason: str
    time_limit: float | None  # If that cut the search short.


def digest(content: bytes) -> str:
    """Return a checksum that tells contents apart."""
    return blake2b(content, digest_size=12).hexdigest()


def sealed(png: bytes, seal: Seal) -> bytes:
    """Return a PNG with the seal, and a checksum of them both."""
    body = json.dumps([FORMAT_VERSION, *seal, digest(png + repr(tuple(seal)).encode())]).encode()
    return png[:-_END_BYTES] + packed_chunk(_NAME, body) + png[-_END_BYTES:]


def seal_of(png: bytes) -> Seal | None:
    """Return a file's seal, if it is still just as it was sealed."""
    for chunk in (chunk for name, chunk in chunks_of(png) if name == _NAME):
        with suppress(ValueError, TypeError, KeyError):
            seal = Seal(*json.loads(bytes(chunk[8:-4]))[1:-1])
            if sealed(png.replace(chunk, b""), seal) == png:
                return seal
    return None
