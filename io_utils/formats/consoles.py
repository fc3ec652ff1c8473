"""Four consoles' limits for a tiled background, and the bytes that they load."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from vividq.objective.arrays import Bytes, Indices

Target = Literal["snes", "gba", "gbc", "megadrive"]
TILE = (8, 8)


class Background(NamedTuple):
    """A tiled picture as video memory holds it."""

    levels: Bytes  # P×C×3, in the console's bits.
    patterns: Bytes  # N×8×8 entry numbers.
    # For each place of the map, in reading order:
    numbers: Indices  # Its pattern.
    flips: Indices  # 1 for across, 2 for down, 3 for both.
    palettes: Indices


def _bgr555(levels: Bytes) -> bytes:
    return np.asarray(levels @ np.array([1, 1 << 5, 1 << 10]), "<u2").tobytes()


def _planes(patterns: Bytes, pairs: int) -> bytes:
    """Return each tile's pairs of bit planes, a row of each in turn, with the left pixel in the high bit."""
    bits = patterns[:, None, :, None] >> np.arange(2 * pairs, dtype=np.uint8).reshape(pairs, 1, 2, 1) & 1
    return np.packbits(bits).tobytes()


def _nibbles(low: Bytes, high: Bytes) -> bytes:
    return bytes((low | high << 4).tobytes())


def _snes(picture: Background) -> list[bytes]:
    words = picture.numbers | picture.palettes << 10 | picture.flips << 14
    return [_bgr555(picture.levels), _planes(picture.patterns, 2), words.astype("<u2").tobytes()]


def _gba(picture: Background) -> list[bytes]:
    words = picture.numbers | picture.flips << 10 | picture.palettes << 12
    tiles = _nibbles(picture.patterns[..., ::2], picture.patterns[..., 1::2])
    return [_bgr555(picture.levels), tiles, words.astype("<u2").tobytes()]


def _gbc(picture: Background) -> list[bytes]:
    banks, numbers = np.divmod(picture.numbers, 256)
    attributes = picture.palettes | banks << 3 | picture.flips << 5
    return [
        _bgr555(picture.levels),
        _planes(picture.patterns, 1),
        bytes(numbers.tolist()),
        bytes(attributes.tolist()),
    ]


def _megadrive(picture: Background) -> list[bytes]:
    colors = picture.levels @ np.array([1 << 1, 1 << 5, 1 << 9])
    words = picture.numbers | picture.flips << 11 | picture.palettes << 13
    tiles = _nibbles(picture.patterns[..., 1::2], picture.patterns[..., ::2])
    return [colors.astype(">u2").tobytes(), tiles, words.astype(">u2").tobytes()]


class Console(NamedTuple):
    """What a console can show."""

    palettes: int
    colors: int
    bits: int
    has_backdrop: bool  # Whether entry 0 is one colour for all palettes.
    max_tiles: int
    encode: Callable[[Background], list[bytes]]
    names: tuple[str, ...] = ("palettes.bin", "tiles.bin", "map.bin")

    def files(self, picture: Background) -> dict[str, bytes]:
        """Return the content of each file. Shorter palettes are filled up to the console's length."""
        levels = np.pad(picture.levels, [(0, 0), (0, self.colors - picture.levels.shape[1]), (0, 0)])
        return dict(zip(self.names, self.encode(picture._replace(levels=levels)), strict=True))


CONSOLES: dict[Target, Console] = {
    "snes": Console(8, 16, 5, True, 1024, _snes),
    "gba": Console(16, 16, 5, True, 1024, _gba),
    "gbc": Console(8, 4, 5, False, 512, _gbc, ("palettes.bin", "tiles.bin", "map.bin", "attributes.bin")),
    "megadrive": Console(4, 16, 3, True, 2048, _megadrive),
}
