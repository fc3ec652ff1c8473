"""Colour spaces in which distance is measured. Points have whole coordinates, so cluster sums stay exact.

Alpha is one more coordinate, and the others are multiplied by it: the less a colour shows, the less its
error counts.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Bytes, Centers, Colors, Floats, Points, Singles
from vividq.objective.bit_depths import FULL_DEPTH, Bits, colors_of, top_levels
from vividq.objective.histogram import Histogram

# Linear sRGB to cone responses and on to Oklab (Ottosson, 2020), and to CIE XYZ under D65.
LMS = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
XYZ_OF_WHITE = XYZ / XYZ.sum(axis=1, keepdims=True)
LAB = np.array([[0, 1.16, 0], [5, -5, 0], [0, 2, -2]])  # CIELAB over 100, from the compressed XYZ.
KNEE = 6 / 29  # Below this, CIELAB's cube root gives way to a line.
_VALUES = np.arange(256) / 255
LINEAR = np.where(_VALUES <= 0.04045, _VALUES / 12.92, ((_VALUES + 0.055) / 1.055) ** 2.4)
ENCODE_CHUNK = 1 << 13  # Colours encoded at once, few enough for their floats to stay in the cache.
_TINY = np.float32(1e-30)  # Keeps a logarithm finite, and is too small to change any other value.


def _srgb_of(linear: Floats) -> Floats:
    return np.interp(linear, LINEAR, np.arange(256))


def _linear(colors: Colors) -> Singles:
    return LINEAR.astype(np.float32).take(colors)


def _transform(matrix: Floats, rows: Singles) -> Singles:
    return np.asarray(rows @ matrix.T.astype(np.float32, order="C"))


def _cube_roots(values: Singles) -> Singles:
    """NumPy has vector code for these two functions on most processors, and for `cbrt` on few."""
    return np.asarray(np.exp(np.log(values + _TINY) * np.float32(1 / 3)))


def _to_lab(colors: Colors) -> Singles:
    xyz = _transform(XYZ_OF_WHITE, _linear(colors))
    return _transform(LAB, np.where(xyz > KNEE**3, _cube_roots(xyz) - 4 / 29, xyz / (3 * KNEE**2)))


def _from_lab(points: Centers) -> Floats:
    roots = points @ np.linalg.inv(LAB).T + 4 / 29
    xyz = np.where(roots > KNEE, roots**3, 3 * KNEE**2 * (roots - 4 / 29))
    return _srgb_of(xyz @ np.linalg.inv(XYZ_OF_WHITE).T)


class Space(NamedTuple):
    """A way to turn 8-bit sRGB colours, with or without alpha, into points and back."""

    forward: Callable[[Colors], Singles]  # To coordinates in which black is 0, and white is 1 on an axis.
    backward: Callable[[Centers], Floats]  # To real-valued sRGB.
    scale: int
    offsets: tuple[int, int, int]  # They keep coordinates from being negative.
    alpha: bool = False  # Whether colours have a fourth channel, which is alpha.
    bits: Bits = FULL_DEPTH  # Of the colours that points are turned into.

    @property
    def is_coarse(self) -> bool:
        """Whether a palette's colours have fewer bits than a pixel's."""
        return self.bits != FULL_DEPTH

    @property
    def is_raw(self) -> bool:
        """Whether a colour is its own point. It may then have any number of channels."""
        return self.scale == 255 and not self.alpha

    def alphas(self, colors: Colors) -> Bytes:
        """Return each colour's alpha, which is 255 if it has none."""
        return colors[:, 3] if self.alpha else np.full(len(colors), 255, np.uint8)

    def encode(self, colors: Colors) -> Points:
        """Return the points of a flat array of colours."""
        if self.is_raw:
            return colors
        points = np.empty(colors.shape, np.min_scalar_type(self.scale))
        for start in range(0, len(colors), ENCODE_CHUNK):
            chunk, out = colors[start : start + ENCODE_CHUNK], points[start : start + ENCODE_CHUNK]
            scale = chunk[:, 3] * np.float32(self.scale / 255) if self.alpha else self.scale
            for axis, values in enumerate(self.forward(chunk[:, :3]).T):
                out[:, axis] = np.rint(values * scale + self.offsets[axis])
            if self.alpha:
                out[:, 3] = np.rint(scale)
        return points

    def histogram(self, histogram: Histogram) -> Histogram:
        """Restate a histogram of colours as one of points, without the pixels that do not show."""
        if self.is_raw:
            return histogram
        colors = histogram.colors()
        clear = self.alphas(colors) == 0
        shown = ~clear if clear.any() and not clear.all() else slice(None)
        return Histogram.of(histogram.keys[shown], self.encode(colors[shown]), histogram.counts()[shown])

    def decode(self, points: Centers) -> Colors:
        """Return about the nearest colours to real-valued points. None is wholly transparent."""
        values = points
        if not self.is_raw:
            alpha = np.maximum(points[:, 3:] / self.scale, 1 / 255)
            values = self.backward((points[:, :3] - self.offsets) / self.scale / (alpha if self.alpha else 1))
            values = np.hstack([values, 255 * alpha])
        if self.is_coarse:
            return self._nearest_levels(points, values)
        colors: Colors = np.rint(values).clip(0, 255).astype(np.uint8)
        return colors

    def _nearest_levels(self, points: Centers, values: Floats) -> Colors:
        """Return for each point the nearest corner of the box of levels around its real-valued colour."""
        levels = values * top_levels(self.bits, values.shape[1]) / 255
        levels[:, 3:] = np.maximum(np.rint(levels[:, 3:]), 1)
        if self.is_raw:
            return colors_of(np.rint(levels), self.bits)
        ups = np.arange(8)[:, None] >> np.arange(values.shape[1]) & 1
        corners = colors_of(np.floor(levels)[:, None] + ups, self.bits)
        offsets = self.encode(corners.reshape(-1, values.shape[1])).reshape(corners.shape) - points[:, None]
        return np.asarray(corners[np.arange(len(points)), (offsets**2).sum(axis=2).argmin(axis=1)])


# A scale of 1,000 tells neighbouring greys apart, and keeps float32 products of points all but exact.
RGB = Space(lambda colors: np.asarray(colors / np.float32(255)), lambda points: points * 255, 255, (0, 0, 0))
COLOR_SPACES = {
    "rgb": RGB,
    "oklab": Space(
        lambda colors: _transform(OKLAB, _cube_roots(_transform(LMS, _linear(colors)))),
        lambda points: _srgb_of((points @ np.linalg.inv(OKLAB).T) ** 3 @ np.linalg.inv(LMS).T),
        1000,
        (0, 240, 320),
    ),
    "lab": Space(_to_lab, _from_lab, 600, (0, 520, 650)),
}
