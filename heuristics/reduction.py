"""Everyday colour reduction: at most K colours, some of them fixed, in any space, with transparency."""

from typing import NamedTuple

import numpy as np

from heuristics.efforts import Plan
from heuristics.painter import Painter, alpha_of, color_codes
from heuristics.search import Engine, Painting, find_painting, paint, search_palette
from objective.histogram import Histogram
from objective.spaces import RGB, Space
from objective.terms import MSE_WEIGHTS, Array, Weights, assignment_planes, cluster_means, corner_costs, tally

ALPHA_STEPS = 4  # Of Lloyd's, once entries have been made opaque or not. Only those near the edge move.
OPAQUE_SHARE = 0.2  # An entry with this share of opaque pixels is made opaque, rather than losing them.


class Request(NamedTuple):
    """What is asked of a palette."""

    colors: int  # The fixed ones included.
    weights: Weights
    space: Space
    fixed: Array  # Distinct colours, with as many channels as the pixels.


def reduce_colors(pixels: Array, request: Request, plan: Plan, engine: Engine) -> Painting:
    """Paint a flat array with the colours asked for, or as many as it has if that is fewer."""
    backend, fixed, plain = engine.backend, request.fixed, not any(request.weights[1:])
    if pixels.shape[1] == 4 and not plain:
        return _vivid_with_alpha(pixels, request, plan, engine)
    histogram = backend.histogram(pixels)
    if len(histogram.keys) <= request.colors:
        own = histogram.colors()
        palette = np.vstack([fixed, own[~np.isin(color_codes(own), color_codes(fixed))]])
        if plain and len(palette) <= request.colors:
            return paint(backend, pixels, palette, backend.label(pixels, assignment_planes(palette, 0)))
        request = request._replace(colors=min(request.colors, len(palette)))
    if not request.space.is_rgb or pixels.shape[1] == 4 or len(fixed):
        reduction = Reduction(histogram, request, engine)
        palette = reduction.search(pixels, plan)
    elif not plain:
        return find_painting(pixels, request.colors, request.weights, plan, engine, histogram)
    else:
        terms = histogram.terms(request.weights, request.colors)
        palette = search_palette(histogram, terms, request.colors, plan, engine, pixels)
        palette = RGB.decode(palette)
        painting = paint(backend, pixels, palette, backend.label(pixels, assignment_planes(palette, 0)))
        if painting.counts.all():
            return painting
        reduction = Reduction(histogram, request, engine)
    palette, labels = reduction.use_every_entry(palette)
    return paint(backend, pixels, palette, histogram.look_up(pixels, labels))


def _vivid_with_alpha(pixels: Array, request: Request, plan: Plan, engine: Engine) -> Painting:
    """Make the colours vivid first, then reduce them with alpha, which no corner should attract."""
    shown, fixed, vivid = pixels[:, 3] > 0, request.fixed, pixels.copy()
    if shown.any():
        opaque = np.ascontiguousarray(fixed[fixed[:, 3] == 255, :3])
        room = max(request.colors - (not shown.all()) - (len(fixed) - len(opaque)), len(opaque), 1)
        colors = np.ascontiguousarray(pixels[shown, :3])
        vivid[shown, :3] = reduce_colors(
            colors, request._replace(colors=room, fixed=opaque), plan, engine
        ).pixels
    found = reduce_colors(vivid, request._replace(weights=MSE_WEIGHTS), plan, engine)
    return paint(engine.backend, pixels, found.palette, found.labels)


class Reduction:
    """The work on a picture's distinct colours that constraints and other spaces call for."""

    def __init__(self, histogram: Histogram, request: Request, engine: Engine) -> None:
        self.request, self.engine, self.space = request, engine, request.space
        self.colors, self.counts = histogram.colors(), np.diff(histogram.totals[:, -1])
        self.alpha = alpha_of(self.colors)
        self.fixed = self._with_clear_entry(request.fixed)
        self.points = self.space.encode(self.colors)
        shown = (self.alpha > 0) | (not self.alpha.any())
        self.histogram = Histogram.of(histogram.keys[shown], self.points[shown], self.counts[shown])
        self.terms = self.histogram.terms(request.weights, request.colors, self.space.encode(self.fixed))

    def _with_clear_entry(self, fixed: Array) -> Array:
        """Add a transparent entry if one is needed, and check that there is room for an opaque one."""
        alphas = alpha_of(fixed)
        clear, opaque = (bool((self.alpha == alpha).any() and alpha not in alphas) for alpha in (0, 255))
        if (needed := len(fixed) + clear + opaque) > self.request.colors:
            raise ValueError(
                f"colors must be at least {needed} to keep alpha 0 and 255 exact, not {self.request.colors}"
            )
        return np.vstack([fixed, np.zeros((int(clear), fixed.shape[1]), np.uint8)])

    def _label(self, palette: Array) -> Array:
        return Painter(self.engine.backend, palette, self.space, self.terms.pull).label(self.colors)

    def search(self, pixels: Array, plan: Plan) -> Array:
        """Return the palette, with the fixed colours first."""
        if self.request.colors == len(self.fixed):
            return self.fixed
        centers = search_palette(self.histogram, self.terms, self.request.colors, plan, self.engine, pixels)
        palette = self._decode(centers)
        return self._settle_alpha(palette, centers) if self.alpha.min() < self.alpha.max() == 255 else palette

    def _decode(self, centers: Array) -> Array:
        return np.vstack([self.fixed, self.space.decode(centers[len(self.fixed) :])])

    def _settle_alpha(self, palette: Array, centers: Array) -> Array:
        """Make the entries that opaque pixels rely on opaque, and let the others adjust."""
        size, first = len(palette), len(self.fixed)
        labels = self.engine.backend.label(self.points, assignment_planes(centers, 0))
        opaque, pixels = (np.bincount(labels, self.counts * kept, size) for kept in (self.alpha == 255, 1))
        solid = opaque > OPAQUE_SHARE * pixels
        solid[:first] = palette[:first, 3] == 255
        if not solid.any():
            solid[first + opaque[first:].argmax()] = True
        cells = np.column_stack([self.points, np.ones(len(labels))]) * self.counts[:, None]
        for _ in range(ALPHA_STEPS):
            sums = tally(labels, cells, size)
            centers = np.where(sums[:, -1:] > 0, cluster_means(sums), centers)
            palette = self._decode(centers)
            palette[solid, 3] = 255
            labels = self._label(palette)
        return palette

    def use_every_entry(self, palette: Array) -> tuple[Array, Array]:
        """Give each unused or missing entry a badly served colour. Return the palette and colours' labels."""
        size, first = self.request.colors, len(self.fixed)
        palette = np.vstack([palette, palette[-1:].repeat(size - len(palette), axis=0)])
        owners = np.full(size, -1)  # The colour that an entry was made for, which it keeps whatever happens.
        while True:
            labels = self._label(palette)
            labels[owners[owners >= 0]] = np.flatnonzero(owners >= 0)
            unused = first + np.flatnonzero(np.bincount(labels, minlength=size)[first:] == 0)
            if not len(unused):
                return palette, labels
            offsets = self.points - self.space.encode(palette)[labels].astype(float)
            errors = self.counts * (offsets**2).sum(axis=1)
            order = np.argsort(-errors if self.terms.plain else corner_costs(self.points), kind="stable")
            order = order[
                ~np.isin(color_codes(self.colors), color_codes(np.delete(palette, unused, axis=0)))[order]
            ]
            owners[unused] = order[: len(unused)]
            palette[unused] = self.colors[owners[unused]]
