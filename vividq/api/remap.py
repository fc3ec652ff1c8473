"""`remap`: a picture or an animation in a palette that is given."""

from dataclasses import replace

import numpy as np

from vividq.api.given_palettes import Chosen, PaletteLike, choose_palette, with_inks
from vividq.api.shared.pipeline import adjusted, make_result
from vividq.heuristics.labeling.frames import DitherMethod, label_frames
from vividq.heuristics.labeling.labeler import Labeler
from vividq.heuristics.labeling.tones import tone_mapping
from vividq.io_utils.pictures.clips import Clip, as_clip
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS
from vividq.io_utils.pictures.pixels import ImageLike, with_channels
from vividq.objective.arrays import Pixels
from vividq.objective.terms import MSE_WEIGHTS
from vividq.result import Result
from vividq.settings import BackendName, Settings, SpaceName, Watcher


def remap(
    image: ImageLike | Clip,
    palette: PaletteLike,
    *,
    inks: PaletteLike | None = None,
    fit: bool = False,
    dither: DitherMethod | None = None,
    strength: float = 1.0,
    linear: bool = False,
    brightness: float = 1.0,
    contrast: float = 1.0,
    scale: int = 1,
    space: SpaceName = "rgb",
    backend: BackendName = "auto",
    on_progress: Watcher | None = None,
) -> Result:
    """Give each pixel the nearest colour of a palette, which keeps its values and its order.

    Parameters
    ----------
    image : array, Pillow image, file or Clip
        If it has transparent pixels and the palette has no such entry, one is appended.
    palette : str, path, sequence of colours, Palette or image
        A name such as ``"pico8"``; hex such as ``"#000,#fff"``; a palette file; up to 4,096 colours
        such as ``"#ff0000"`` or ``(255, 0, 0)``; or a picture, which gives up to 256.
    inks : palette, optional
        How each of the palette's colours really looks, in its order. Pixels choose by these, and get the
        palette's own values. An e-paper palette's inks may come in any order.
    fit : bool
        Whether to stretch the picture's tones to the palette's range first. The score is then against that.
    dither, strength, linear, brightness, contrast, scale, space, backend
        As for `quantize`.
    on_progress : function, optional
        It gets a `Progress` after each frame of an animation.

    Examples
    --------
    ``remap("face.jpg", "gameboy", fit=True, dither="ordered")``
    """
    settings = Settings(
        dither=dither,
        strength=strength,
        linear=linear,
        brightness=brightness,
        contrast=contrast,
        scale=scale,
        space=space,
        backend=backend,
    )
    clip = as_clip(image).in_srgb()
    chosen = choose_palette(palette, settings)
    chosen = chosen if inks is None else with_inks(inks, chosen, settings)
    colors = _suited_to(clip, chosen)
    channels, looks = colors.shape[1], chosen.colors if chosen.inks is None else chosen.inks
    clip = adjusted(clip, replace(settings, brightness=1, contrast=1) if fit else settings)
    if fit:
        clip = clip.mapped(tone_mapping(clip.frames, looks, settings.adjustment))
    seen = colors.copy()
    seen[: len(looks), :3] = looks[:, :3]
    engine = settings.engine(on_progress, channels)
    labeler = Labeler(engine.backend, seen, settings.space_for(channels), painted=colors)
    labelings = label_frames(
        (with_channels(frame, channels) for frame in clip.frames), labeler, settings.dithering
    )
    return make_result(clip, labelings, MSE_WEIGHTS, engine, ordered=True, scale=settings.scale)


def _suited_to(clip: Clip, chosen: Chosen) -> Pixels:
    """Return RGBA colours without alpha if nothing has any, and with a transparent entry if need be."""
    colors = chosen.colors
    alphas = {
        int(extreme(frame[..., 3])) if frame.shape[2] == 4 else 255
        for frame in clip.frames
        for extreme in (np.min, np.max)
    }
    if colors[:, 3].max() < 255 and 255 in alphas:
        raise ValueError("the picture has opaque pixels, but palette has no opaque colour")
    if colors[:, 3].all() and 0 in alphas:
        return _with_transparent_entry(chosen)
    return colors if clip.channels == 4 or colors[:, 3].min() < 255 else colors[:, :3].copy()


def _with_transparent_entry(chosen: Chosen) -> Pixels:
    """Append one, unless that overfills a file's table and an entry can be spared for it.

    That is a repeat, or among colours that pixels gave, the one that has the nearest neighbour.
    """
    colors = np.vstack([chosen.colors, np.zeros((1, 4), np.uint8)])
    if len(chosen.colors) != MAX_INDEXED_COLORS:
        return colors
    points = chosen.colors.astype(int)
    gaps = np.array([((points[:n] - points[n]) ** 2).sum(axis=1).min() for n in range(1, len(points))])
    if gaps.min() and not chosen.from_pixels:
        return colors
    colors[1 + np.flatnonzero(gaps == gaps.min())[-1]] = 0
    return colors[:-1]
