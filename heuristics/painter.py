"""Giving pixels their palette entries, in any colour space, with alpha 0 and 255 kept exact."""

import numpy as np

from objective.backend import Backend
from objective.spaces import Space
from objective.terms import Array, assignment_planes

DITHERS = ("floyd-steinberg", "ordered")
HALF_OPAQUE = 128
CHUNK = 1 << 18  # Pixels converted at once.


def color_codes(colors: Array) -> Array:
    """Return a number for each colour."""
    codes: Array = colors @ 256 ** np.arange(colors.shape[1])
    return codes


def alpha_of(colors: Array) -> Array:
    """Return each colour's alpha, which is 255 if it has none."""
    return colors[:, 3] if colors.shape[1] == 4 else np.full(len(colors), 255)


class Painter:
    """A palette, and the rule by which pixels choose from it."""

    def __init__(self, backend: Backend, palette: Array, space: Space, pull: float = 0.0) -> None:
        self.backend, self.palette, self.space = backend, palette, space
        self.pull = pull
        self.points = space.encode(palette)
        self.planes = assignment_planes(self.points, pull)
        alpha = alpha_of(palette)
        self.opaque, self.clear = np.flatnonzero(alpha == 255), np.flatnonzero(alpha == 0)
        self.codes, self.firsts = np.unique(color_codes(palette), return_index=True)
        self.soft = len(self.opaque) + len(self.clear) < len(palette)

    def _shown(self, pixels: Array) -> Array:
        """Make alpha on or off if no entry is translucent, or a soft edge would take dark colours."""
        if pixels.shape[1] == 3 or self.soft:
            return pixels
        hard = pixels.copy()
        hard[:, 3] = 255
        hard[(pixels[:, 3] < HALF_OPAQUE) & (len(self.clear) > 0)] = 0
        return hard

    def label(self, pixels: Array) -> Array:
        """Return the index of the best entry for each of a flat array's pixels."""
        if self.space.is_rgb and pixels.shape[1] == 3:
            return self.backend.label(pixels, self.planes)
        return np.concatenate([self._label(pixels[at : at + CHUNK]) for at in range(0, len(pixels), CHUNK)])

    def _label(self, pixels: Array) -> Array:
        pixels = self._shown(pixels)
        points = self.space.encode(pixels)
        labels = self.backend.label(points, self.planes)
        if not self.pull:  # Near colours can round to one point, but an entry's own colour must get it.
            codes = color_codes(pixels)
            places = self.codes.searchsorted(codes) % len(self.codes)
            np.copyto(labels, self.firsts[places], "unsafe", where=self.codes[places] == codes)
        for alpha, entries in ((255, self.opaque), (0, self.clear)) if pixels.shape[1] == 4 else ():
            strays = (pixels[:, 3] == alpha) & (self.palette[labels, 3] != alpha)
            if len(entries) and strays.any():
                labels[strays] = entries[self.backend.label(points[strays], self.planes[:, entries])]
        return labels

    def dither(self, image: Array, labels: Array, method: str) -> Array:
        """Return flat labels that mix entries to match each area's colour, given the undithered ones.

        A pixel that is clear or has its exact colour keeps its label, and no entry in use is lost.
        """
        from objective.numba_dither import Ditherer

        height, width, channels = image.shape
        ditherer = Ditherer(self.points, self.opaque, self.palette[:, :3] @ (3, 6, 1), width, method)
        pixels, mixed, step = image.reshape(-1, channels), labels.copy(), (CHUNK // width + 1) * width
        for at in range(0, height * width, step):
            chunk = self._shown(pixels[at : at + step])
            alpha = alpha_of(chunk)
            exact = (self.palette.take(mixed[at : at + step], axis=0) == chunk).all(axis=1)
            ditherer.mix(self.space.encode(chunk), exact | (alpha == 0), alpha == 255, mixed[at : at + step])
        in_use = np.bincount(labels, minlength=len(self.palette)) > 0
        while (lost := in_use & (np.bincount(mixed, minlength=len(in_use)) == 0)).any():
            mixed[lost[labels]] = labels[lost[labels]]
        return mixed
