"""Square tables of thresholds between 0 and 1, which are repeated over a picture. Sides are powers of 2."""

from functools import cache

import numpy as np

from vividq.objective.arrays import Floats

BAYER_SIDE, SCATTER_SIDE, NOISE_SIDE = 8, 128, 64
PLASTIC = 1.324717957  # Steps of its inverse powers fill a plane most evenly (Roberts, 2018).
NOISE_SIGMA = 1.5  # In pixels, of the Gaussian by which dots crowd each other.
FIRST_DOTS = NOISE_SIDE**2 // 10
DOT = 2**50  # Marks a dot in a table of crowding, far above any sum of the Gaussian.


def scatter() -> Floats:
    """Return thresholds whose dots look much like diffusion's."""
    y, x = np.indices((SCATTER_SIDE, SCATTER_SIDE))
    return np.asarray((x / PLASTIC + y / PLASTIC**2) % 1)


def bayer() -> Floats:
    """Return Bayer's thresholds."""
    order = np.zeros((1, 1))
    while len(order) < BAYER_SIDE:
        order = np.block([[4 * order, 4 * order + 2], [4 * order + 3, 4 * order + 1]])
    return (order + 0.5) / order.size


@cache
def blue_noise() -> Floats:
    """Return thresholds whose dots are evenly spread at every level, by void and cluster (Ulichney, 1993)."""
    side = NOISE_SIDE
    apart = np.minimum(np.arange(side), side - np.arange(side)) ** 2
    bell = np.rint(2**30 * np.exp(-(apart[:, None] + apart) / (2 * NOISE_SIGMA**2))).astype(np.int64)
    bell[0, 0] = DOT
    bells, crowding, order = np.tile(bell, (2, 2)), np.zeros_like(bell), np.zeros(side * side)

    def around(place: int | np.integer) -> np.ndarray:
        y, x = divmod(place, side)
        return bells[side - y : 2 * side - y, side - x : 2 * side - x]

    for place in np.random.default_rng(0).permutation(side * side)[:FIRST_DOTS]:
        crowding += around(place)
    for _ in range(FIRST_DOTS):  # Move the most crowded dot to the largest void.
        crowding -= around(crowding.argmax())
        crowding += around(crowding.argmin())
    thinned = crowding.copy()
    for rank in reversed(range(FIRST_DOTS)):
        order[place := thinned.argmax()] = rank
        thinned -= around(place)
    for rank in range(FIRST_DOTS, side * side):
        order[place := crowding.argmin()] = rank
        crowding += around(place)
    return (order.reshape(side, side) + 0.5) / order.size


def thresholds_for(method: str) -> Floats:
    """Return a dithering method's pattern. Error diffusion needs one only where it cannot diffuse."""
    return bayer() if method == "ordered" else blue_noise() if method == "blue-noise" else scatter()
