"""Giving pixels their palette entries, in any colour space, with alpha 0 and 255 kept exact."""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.protocol import Backend
from vividq.objective.spaces import Space
from vividq.objective.terms import Array, assignment_planes

HALF_OPAQUE = 128
CHUNK = 1 << 15  # Pixels converted at once.


def color_codes(colors: Array) -> Array:
    """Return a number for each colour."""
    codes: Array = colors @ 256 ** np.arange(colors.shape[1])
    return codes


def _red_green(colors: Array) -> Array:
    return np.asarray(colors[:, 0] + (colors[:, 1].astype(np.uint16) << 8))


class Labeling(NamedTuple):
    """A picture in few colours, as flat arrays."""

    palette: Array
    labels: Array
    pixels: Array
    counts: Array
    squared_error: int


class Labeler:
    """A palette, and the rule by which pixels choose from it."""

    def __init__(self, backend: Backend, palette: Array, space: Space, pull: float = 0.0) -> None:
        self.backend, self.palette, self.space, self.pull = backend, palette, space, pull
        self.points = space.encode(palette)
        self.planes = assignment_planes(self.points, pull)
        alpha = space.alphas(palette)
        self.opaque, self.clear = np.flatnonzero(alpha == 255), np.flatnonzero(alpha == 0)
        self.codes, self.firsts = np.unique(color_codes(palette), return_index=True)
        self.soft = len(self.opaque) + len(self.clear) < len(palette)

    def shown(self, pixels: Array) -> Array:
        """Make alpha on or off if no entry is translucent, or a soft edge would take dark colours."""
        if not self.space.alpha or self.soft:
            return pixels
        hard = pixels.copy()
        hard[:, 3] = 255
        hard[(pixels[:, 3] < HALF_OPAQUE) & (len(self.clear) > 0)] = 0
        return hard

    def label(self, pixels: Array) -> Array:
        """Return the index of the best entry for each of a flat array's pixels."""
        if self.space.is_raw:
            return self.backend.label(pixels, self.planes)
        labels, listed = np.empty(len(pixels), np.uint16), np.zeros(1 << 16, bool)
        listed[_red_green(self.palette)] = True
        for at in range(0, len(pixels), CHUNK):
            labels[at : at + CHUNK] = self._label(self.shown(pixels[at : at + CHUNK]), listed)
        return labels

    def _label(self, pixels: Array, listed: Array) -> Array:
        """Label a chunk. Only a pixel whose red and green are `listed` can have an entry's own colour."""
        points = self.space.encode(pixels)
        labels = self.backend.label(points, self.planes)
        if not self.pull:  # Near colours can round to one point, but an entry's own colour must get it.
            suspects = np.flatnonzero(listed.take(_red_green(pixels)))
            codes = color_codes(pixels.take(suspects, axis=0))
            places = self.codes.searchsorted(codes) % len(self.codes)
            own = self.codes[places] == codes
            labels[suspects[own]] = self.firsts[places[own]]
        for alpha, entries in ((255, self.opaque), (0, self.clear)) if self.space.alpha else ():
            strays = (pixels[:, 3] == alpha) & (self.palette[:, 3] != alpha).take(labels)
            if len(entries) and strays.any():
                labels[strays] = entries[self.backend.label(points[strays], self.planes[:, entries])]
        return labels

    def paint(self, pixels: Array, labels: Array) -> Labeling:
        """Paint a flat array of pixels by their labels."""
        return Labeling(self.palette, labels, *self.backend.paint(pixels, self.palette, labels))
