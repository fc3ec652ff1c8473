"""The ``.vq`` file: a codebook of pixel blocks, and an index for each block. docs/vq.md gives the layout."""

import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.errors import FileError, reason
from vividq.io_utils.pictures.limits import MAX_PIXELS

MAGIC = b"\x89VQ\n"
VERSION = 1
MAX_BLOCK_SIDE = 4
MAX_CODEWORDS = 4096
MAX_FILE_BYTES = 2 * MAX_PIXELS + (1 << 20)  # Two bytes a pixel, if they do not compress, and the rest.
_HEADER = struct.Struct(">4sBIIBBBH")  # Magic, version, width, height, channels, block size, codewords.
_CHECKSUM = struct.Struct(">I")


class CodedPicture(NamedTuple):
    """A picture as blocks from a codebook. The blocks may reach past its right and bottom edges."""

    width: int
    height: int
    codebook: NDArray[np.uint8]  # (codewords, block height, block width, channels)
    indices: NDArray[np.uint16] | NDArray[np.uint8]  # (rows of blocks, columns of blocks)

    def pixels(self) -> NDArray[np.uint8]:
        """Return H×W pixels if they are grey, and H×W×3 otherwise."""
        (rows, columns), (_, tall, wide, channels) = self.indices.shape, self.codebook.shape
        whole = self.codebook[self.indices].swapaxes(1, 2).reshape(rows * tall, columns * wide, channels)
        return np.ascontiguousarray(whole[: self.height, : self.width, 0 if channels == 1 else slice(None)])


def _index_bits(codewords: int) -> int:
    """Return a width that keeps indices within bytes, where the compressor can find their repeats."""
    return next(bits for bits in (1, 2, 4, 8, 16) if codewords <= 1 << bits)


def _shifts(bits: int) -> NDArray[np.uint8]:
    return np.arange(8 - bits, -1, -bits).astype(np.uint8)


def pack(picture: CodedPicture) -> bytes:
    """Return a file's content."""
    codewords, tall, wide, channels = picture.codebook.shape
    bits, indices = _index_bits(codewords), picture.indices.ravel()
    if bits == 16:
        packed = indices.astype(">u2").tobytes()
    else:
        groups = np.pad(indices.astype(np.uint8), (0, -len(indices) % (8 // bits))).reshape(-1, 8 // bits)
        packed = np.bitwise_or.reduce(groups << _shifts(bits), axis=1).tobytes()
    header = _HEADER.pack(MAGIC, VERSION, picture.width, picture.height, channels, wide, tall, codewords)
    content = header + picture.codebook.tobytes() + zlib.compress(packed)
    return content + _CHECKSUM.pack(zlib.crc32(content))


def unpack(content: bytes) -> CodedPicture:
    """Read a file's content, or raise ValueError with a phrase that says what is wrong with it."""
    if not content.startswith(MAGIC):
        raise ValueError("it is not a .vq file")
    if content[4:5] > bytes([VERSION]):
        raise ValueError(f"it has format version {content[4]}, and this vividq reads up to {VERSION}")
    body, checksum = content[: -_CHECKSUM.size], content[-_CHECKSUM.size :]
    if len(body) < _HEADER.size or checksum != _CHECKSUM.pack(zlib.crc32(body)):
        raise ValueError("it is truncated or altered, as its checksum does not match")
    _, version, width, height, channels, wide, tall, codewords = _HEADER.unpack_from(body)
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}×{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")
    start = _HEADER.size + codewords * tall * wide * channels
    sound = (
        min(version, width, height, wide, tall, codewords) > 0 and channels in (1, 3) and start < len(body)
    )
    if (
        not sound
        or wide > min(width, MAX_BLOCK_SIDE)
        or tall > min(height, MAX_BLOCK_SIDE)
        or codewords > MAX_CODEWORDS
    ):
        raise ValueError("its header is invalid")
    codebook = np.frombuffer(body[_HEADER.size : start], np.uint8).reshape(codewords, tall, wide, channels)
    rows, columns = -(-height // tall), -(-width // wide)
    indices = _read_indices(body[start:], rows * columns, _index_bits(codewords))
    if indices.max() >= codewords:
        raise ValueError("an index is outside its codebook")
    return CodedPicture(width, height, codebook, indices.reshape(rows, columns))


def _read_indices(compressed: bytes, count: int, bits: int) -> NDArray[np.uint8] | NDArray[np.uint16]:
    """Inflate no more than `count` indices need, whatever the stream holds."""
    size, stream = -(-count * bits // 8), zlib.decompressobj()
    try:
        packed = stream.decompress(compressed, size + 1)
    except zlib.error as error:
        raise ValueError("its indices are damaged") from error
    if len(packed) != size or not stream.eof or stream.unused_data:
        raise ValueError("its indices do not match its size")
    if bits == 16:
        return np.frombuffer(packed, ">u2").astype(np.uint16)
    return (np.frombuffer(packed, np.uint8)[:, None] >> _shifts(bits) & np.uint8((1 << bits) - 1)).ravel()[
        :count
    ]


def read_vq(path: Path) -> bytes:
    """Return a file's content, or only its start if it is no ``.vq`` file or is larger than any can be."""
    try:
        with path.open("rb") as file:
            start = file.read(len(MAGIC))
            return start + file.read() if start == MAGIC and path.stat().st_size <= MAX_FILE_BYTES else start
    except OSError as error:
        raise FileError(f"Cannot read {path}: {reason(error)}.") from error
