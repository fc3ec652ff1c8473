"""`quantize`: a picture or an animation in fewer colours."""

import logging
from collections.abc import Sequence

from vividq.api.moves import checked_moves
from vividq.api.shared.pipeline import adjusted, make_result
from vividq.arguments import ColorsLike, rgba_colors
from vividq.heuristics.counting import count_colors
from vividq.heuristics.labeling.frames import DitherMethod, label_frames
from vividq.heuristics.labeling.labeler import Labeler, Labeling
from vividq.heuristics.palette.efforts import Effort, plan_for
from vividq.heuristics.palette.moves import Moves
from vividq.heuristics.reduction import reduce_colors
from vividq.heuristics.request import Engine, Request
from vividq.heuristics.vivid import reduce_rgb_first
from vividq.io_utils.pictures.clips import Clip, as_clip
from vividq.io_utils.pictures.indexed import distinct_colors
from vividq.io_utils.pictures.masks import as_weights
from vividq.io_utils.pictures.pixels import ImageLike, with_channels, without_hidden_data
from vividq.objective.arrays import Mask, Pixels
from vividq.objective.terms import MSE_WEIGHTS
from vividq.result import Result
from vividq.settings import BackendName, BitsLike, Count, Objective, Settings, SpaceName, Watcher


def quantize(
    image: ImageLike | Clip,
    colors: Count = 256,
    *,
    objective: Objective = "mse",
    weights: Sequence[float] | None = None,
    space: SpaceName = "rgb",
    effort: Effort = "normal",
    fixed: ColorsLike = (),
    bits: BitsLike | None = None,
    mask: ImageLike | None = None,
    dither: DitherMethod | None = None,
    strength: float = 1.0,
    linear: bool = False,
    brightness: float = 1.0,
    contrast: float = 1.0,
    scale: int = 1,
    moves: Moves | None = None,
    temperature: float = 1.0,
    tabu: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    backend: BackendName = "auto",
    threads: int | None = None,
    on_progress: Watcher | None = None,
) -> Result:
    """Reduce a picture to `colors` colours, or leave it with its own if it has no more.

    Parameters
    ----------
    image : array, Pillow image, file or Clip
        A picture, an animation or a video. Transparency is quantised with the colour, and alpha 0 and 255
        stay exact.
    colors : int or "auto"
        From 1 to 4,096, the fixed ones included. ``"auto"`` takes the few main colours that `elbow` finds.
    objective : {"mse", "vivid"}
        The least squared error, or the contest's score.
    weights : three floats, optional
        In place of the objective's; see `solve`.
    space : {"rgb", "oklab", "lab"}
        Where error is measured. The last two follow the eye, and go with plain squared error only.
    fixed : sequence of colours
        Such as ``"#ff0000"`` or ``(255, 0, 0)``. They come first in the palette, used or not.
    bits : int or sequence of int, optional
        Of each of red, green and blue, such as 5 or ``(5, 6, 5)``. A fourth number is alpha's. Fixed colours
        are rounded to them.
    mask : array or image, optional
        Booleans or weights that say how much each pixel matters. Those of weight 0 are only painted.
    dither : {None, "floyd-steinberg", "atkinson", "ordered", "blue-noise"}
        Trades error at each pixel for the right colour over an area.
    strength : float
        Of the dithering, from 0 to 1.
    linear : bool
        Whether dithering mixes light, so that grey 128 becomes 22% white and not 50%.
    brightness, contrast : float
        Factors that are applied first, as in CSS. The score is against the adjusted picture.
    scale : int
        Enlarges the finished pixels this many times.
    effort, moves, temperature, tabu, time_limit, seed, backend, threads, on_progress
        As for `solve`.

    Examples
    --------
    ``quantize("map.png", 16, fixed=["#ff0000"]).save("small.png")``
    """
    settings = Settings(
        colors,
        objective=objective,
        weights=weights,
        space=space,
        fixed=fixed,
        bits=bits,
        dither=dither,
        strength=strength,
        linear=linear,
        brightness=brightness,
        contrast=contrast,
        scale=scale,
        temperature=temperature,
        tabu=tabu,
        effort=effort,
        time_limit=time_limit,
        seed=seed,
        backend=backend,
        threads=threads,
    )
    clip = as_clip(image)
    clip = adjusted(clip.in_srgb() if settings.fixed else clip, settings)
    picture = clip.frames[0]
    pixel_weights = None if mask is None else as_weights(mask, picture.shape)
    if clip.timing:
        picture, pixel_weights = _pooled(clip, pixel_weights, settings)
    pixel_weights = None if pixel_weights is None else pixel_weights.ravel()
    request = _request(picture, pixel_weights, settings, checked_moves(moves))
    channels = request.fixed.shape[1]
    picture = with_channels(picture, channels)
    engine = settings.engine(on_progress, channels)
    found = _reduce(picture.reshape(-1, channels), pixel_weights, request, engine)
    labelings = label_frames(
        (with_channels(frame, channels) for frame in clip.frames),
        Labeler(engine.backend, found.palette, request.space),
        settings.dithering,
        undithered=None if clip.timing else found,
        use_every_entry=True,
    )
    return make_result(clip, labelings, request.weights, engine, bool(settings.fixed), settings.scale)


def _pooled(clip: Clip, mask: Mask | None, settings: Settings) -> tuple[Pixels, Mask | None]:
    """Return one picture to search for an animation's palette, and its mask."""
    from vividq.api.shared.pool import Pool

    exact = settings.colors != "auto" and not any(settings.objective_weights[1:]) and not settings.fixed
    if exact and (own := distinct_colors(clip.frames, settings.size)) is not None:
        return without_hidden_data(own[:, None]), None  # All are kept, however many pixels each has.
    pool = Pool(clip.frames, mask)
    return pool.picture(), pool.weights()


def _request(picture: Pixels, pixel_weights: Mask | None, settings: Settings, moves: Moves) -> Request:
    """Say what is asked of a picture's palette, which has alpha if the picture or a fixed colour has."""
    fixed, weights = rgba_colors("fixed", settings.fixed), settings.objective_weights
    if settings.colors == "auto":  # Fixed colours and transparency come on top of the elbow.
        from vividq.api.elbow import elbow

        counted = (
            picture if pixel_weights is None else picture.reshape(-1, 1, picture.shape[2])[pixel_weights > 0]
        )
        found = elbow(counted, seed=settings.seed, backend=settings.backend, threads=settings.threads)
        logging.getLogger(__name__).info(found.verdict)
        size = found.suggestion + len(fixed) + (picture.shape[2] == 4)
    else:
        size = settings.size
    channels = picture.shape[2] if (fixed[:, 3] == 255).all() else 4
    pixels = picture[..., 0].size if pixel_weights is None else (pixel_weights > 0).sum()
    plan = plan_for(settings.effort, size, plain=not any(weights[1:]), pixels=pixels).with_schedules(
        settings.tuned
    )
    return Request(
        size, weights, plan._replace(moves=moves), settings.space_for(channels), fixed[:, :channels]
    )


def _reduce(pixels: Pixels, weights: Mask | None, request: Request, engine: Engine) -> Labeling:
    if request.space.alpha and not request.plain:
        pixels = reduce_rgb_first(pixels, request, engine, weights)
        request = request._replace(weights=MSE_WEIGHTS)
    return reduce_colors(pixels, count_colors(pixels, engine.backend, weights), request, engine)
