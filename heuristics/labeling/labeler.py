"""Giving pixels their palette entries, in any colour space, with alpha 0 and 255 kept exact."""

from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Colors, Flags, Integers, Labels, Pixels, pack_colors
from vividq.objective.backends.protocol import Backend
from vividq.objective.spaces import Space
from vividq.objective.terms import assignment_planes

HALF_OPAQUE = 128
CHUNK = 1 << 15  # Pixels converted at once.


class Labeling(NamedTuple):
    """A picture in few colours, as flat arrays."""

    palette: Colors
    labels: Labels
    pixels: Pixels
    counts: Integers
    squared_error: int


class Labeler:
    """A palette, and the rule by which pixels choose from it. They may be `painted` in other colours."""

    def __init__(
        self,
        backend: Backend,
        palette: Colors,
        space: Space,
        pull: float = 0.0,
        painted: Colors | None = None,
    ) -> None:
        self.backend, self.palette, self.space, self.pull = backend, palette, space, pull
        self.painted = palette if painted is None else painted
        self.points = space.encode(palette)
        self.planes = assignment_planes(self.points, pull)
        alpha = space.alphas(palette)
        self.opaque, self.clear = np.flatnonzero(alpha == 255), np.flatnonzero(alpha == 0)
        self.codes, self.firsts = np.unique(pack_colors(palette), return_index=True)
        self.translucent = len(self.opaque) + len(self.clear) < len(palette)

    def shown(self, pixels: Pixels) -> Pixels:
        """Make alpha on or off if no entry is translucent, or a soft edge would take dark colours."""
        if not self.space.alpha or self.translucent:
            return pixels
        hard = pixels.copy()
        hard[:, 3] = 255
        hard[(pixels[:, 3] < HALF_OPAQUE) & (len(self.clear) > 0)] = 0
        return hard

    def label(self, pixels: Pixels) -> Labels:
        """Return the index of the best entry for each of a flat array's pixels."""
        if self.space.is_raw:
            return self.backend.label(pixels, self.planes)
        labels, listed = np.empty(len(pixels), np.uint16), np.zeros(1 << 16, bool)
        listed[pack_colors(self.palette[:, :2])] = True
        for at in range(0, len(pixels), CHUNK):
            labels[at : at + CHUNK] = self._label(self.shown(pixels[at : at + CHUNK]), listed)
        return labels

    def _label(self, pixels: Pixels, listed: Flags) -> Labels:
        """Label a chunk. Only a pixel whose red and green are `listed` can have an entry's own colour."""
        points = self.space.encode(pixels)
        labels = self.backend.label(points, self.planes)
        if not self.pull:  # Near colours can round to one point, but an entry's own colour must get it.
            candidates = np.flatnonzero(listed.take(pack_colors(pixels[:, :2])))
            codes = pack_colors(pixels.take(candidates, axis=0))
            places = self.codes.searchsorted(codes) % len(self.codes)
            own = self.codes[places] == codes
            labels[candidates[own]] = self.firsts[places[own]]
        for alpha, entries in ((255, self.opaque), (0, self.clear)) if self.space.alpha else ():
            mismatched = (pixels[:, 3] == alpha) & (self.palette[:, 3] != alpha).take(labels)
            if len(entries) and mismatched.any():
                labels[mismatched] = entries[self.backend.label(points[mismatched], self.planes[:, entries])]
        return labels

    def paint(self, pixels: Pixels, labels: Labels) -> Labeling:
        """Paint a flat array of pixels by their labels."""
        return Labeling(self.painted, labels, *self.backend.paint(pixels, self.painted, labels))
