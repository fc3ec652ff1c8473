"""The one way from a picture to its tiles: pack or search for palettes, keep the limit on tiles, dither."""

import numpy as np

from vividq.heuristics.labeling.frames import Dither
from vividq.heuristics.labeling.labeler import Labeler
from vividq.heuristics.request import Engine
from vividq.heuristics.tiling.grid import Grid, TileRequest, Tiling, cut, distinct_tiles, joined
from vividq.heuristics.tiling.packing import Art
from vividq.heuristics.tiling.search import search_palettes
from vividq.objective.arrays import Flags, Mask, Pixels
from vividq.objective.spaces import RGB

# Art nearly fits if a packing changes at most this share of its tiles, or a few. It is kept unless
# it adds this many times as much error as the search, which would change many more tiles a little.
NEARLY, FEW_TILES, EXACTNESS = 0.05, 4, 4


def reduce_to_tiles(
    picture: Pixels,
    mask: Mask | None,
    request: TileRequest,
    dither: Dither | None,
    engine: Engine,
    threads: int,
) -> tuple[Tiling, Flags | None]:
    """Return a tiling of all a picture's tiles and, if it is art of few colours, which of them changed."""
    grid, budget, rng = Grid(picture, mask, request), engine.budget, np.random.default_rng(engine.seed)
    art = Art(grid, request) if Art.is_art(grid, request) else None

    def search() -> Tiling:
        if not (dither and dither.strength):
            return search_palettes(grid, request, budget, threads, rng)
        found = search_palettes(grid.dithered(dither.strength), request, budget, threads, rng)
        for p, palette in enumerate(found.palettes):  # The labels must be the true pixels' nearest entries.
            own = grid.shown & (found.assignment == p)[:, None]
            found.labels[own] = Labeler(engine.backend, palette, grid.space).label(
                np.ascontiguousarray(grid.pixels[own][:, :3])
            )
        return found

    if art:
        with budget.stage("packing", 0.5):
            tiling = art.packed(budget, rng)
        if art.changed(tiling).any() and not _nearly_fits(art, tiling, searched := search()):
            tiling = searched
    else:
        tiling = search()
    if _is_over(tiling, grid, request):
        from vividq.heuristics.tiling.merging import Merger

        with budget.stage("merging", 1.0):
            tiling = Merger(grid, request, tiling).run(request.max_tiles or 1, budget, rng)
    changed = art.changed(tiling)[grid.sets] if art else None
    tiling = grid.spread(tiling)
    is_exact = art and art.has_levels and changed is not None and not changed.any()
    if dither and dither.strength and not is_exact:
        tiling = _dithered(picture, tiling, grid, request, dither, engine)
    return tiling, changed


def _nearly_fits(art: Art, packed: Tiling, searched: Tiling) -> bool:
    grid = art.grid
    least = grid.error(Tiling(art.colors[None], np.zeros_like(packed.assignment), art.places))
    if art.changed(packed).sum() > min(
        max(NEARLY * len(grid.pixels), FEW_TILES), art.changed(searched).sum()
    ):
        return False
    return grid.error(packed) - least <= EXACTNESS * (grid.error(searched) - least)


def _is_over(tiling: Tiling, grid: Grid, request: TileRequest) -> bool:
    limit = request.max_tiles or np.inf
    return (
        len(tiling.labels) > limit
        and len(distinct_tiles(tiling.labels.astype(np.int16), grid.orders)[0]) > limit
    )


def _dithered(
    picture: Pixels, tiling: Tiling, grid: Grid, request: TileRequest, dither: Dither, engine: Engine
) -> Tiling:
    """Dither across the tiles' edges. If that makes too many patterns, tiles that shared one still do."""
    from vividq.heuristics.labeling.dithering import Ditherer

    labeler = Labeler(engine.backend, tiling.palettes.reshape(-1, 3), RGB)
    ditherer, columns = Ditherer(labeler, *dither, len(tiling.palettes)), picture.shape[1] // request.tile[0]
    first = request.colors * tiling.assignment[:, None]

    def mixed(pixels: Pixels, held: Flags) -> np.ndarray:
        labels = joined(first + tiling.labels.clip(0), request.tile, columns).astype(np.uint16)
        # A pixel that has its entry's colour keeps that entry, and passes on no error.
        pixels = np.where(held[..., None], labeler.palette[first + tiling.labels.clip(0)], pixels)
        ditherer.mix(joined(pixels, request.tile, columns), labels.reshape(-1), np.zeros(labels.size, bool))
        return np.where(held, tiling.labels, cut(labels, request.tile) - first)

    pixels, clear = cut(picture[..., :3], request.tile), tiling.labels < 0
    if not _is_over(whole := tiling._replace(labels=mixed(pixels, clear)), grid, request):
        return whole
    firsts, sets, flips = distinct_tiles(tiling.labels.astype(np.int16), grid.orders)
    sums, orders = np.zeros(pixels[firsts].shape), grid.orders[flips]
    np.add.at(sums, sets, np.take_along_axis(pixels, orders[..., None], axis=1))
    means = np.rint(sums / np.bincount(sets)[:, None, None]).astype(np.uint8)[sets[:, None], orders]
    # Entries that mix well in one palette need not in another.
    in_several = np.bincount(sets, tiling.assignment != tiling.assignment[firsts][sets]) > 0
    return tiling._replace(labels=mixed(means, clear | in_several[sets, None])[firsts][sets[:, None], orders])
