"""Tiled art that is known to fit, and a picture's tiles."""

import numpy as np

LIMITS = {"snes": (8, 16, 5), "gba": (16, 16, 5), "gbc": (8, 4, 5), "megadrive": (4, 16, 3)}


def shown(levels, bits):
    return np.rint(np.asarray(levels, float) * 255 / (2**bits - 1)).astype(np.uint8)


def tiles_of(image, width=8, height=8):
    return [
        image[y : y + height, x : x + width]
        for y in range(0, len(image), height)
        for x in range(0, image.shape[1], width)
    ]


def art_levels(target, seed, overlap=2, most=6, rows=12, columns=16):
    """Return the levels of a picture whose tiles take a few colours each from full palettes that overlap."""
    (palettes, colors, bits), random = LIMITS[target], np.random.default_rng(seed)
    codes = random.choice(2 ** (3 * bits), max(palettes * colors // overlap, colors + 1), replace=False)
    pool = codes[:, None] >> bits * np.arange(3) & 2**bits - 1
    table = np.array([random.choice(pool[1:], colors, replace=False) for _ in range(palettes)])
    if target != "gbc":
        table[:, 0] = pool[0]

    def tile():
        some = random.choice(random.choice(table), random.integers(2, min(most, colors) + 1), replace=False)
        return random.choice(some, (8, 8))

    return np.vstack([np.hstack([tile() for _ in range(columns)]) for _ in range(rows)])
