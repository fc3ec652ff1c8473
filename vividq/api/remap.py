"""`remap`: a picture or an animation in a palette that is given."""

import numpy as np

from vividq.arguments import MOST_COLORS, Colors, rgba_colors, whole_number
from vividq.heuristics.painting.frames import paint_frames
from vividq.heuristics.painting.painter import Painter
from vividq.heuristics.request import Engine
from vividq.io_utils.read.clips import Clip, as_clip
from vividq.io_utils.read.pictures import ImageLike, Pixels, with_channels
from vividq.objective.terms import MSE_WEIGHTS
from vividq.result import Result, make_result
from vividq.settings import Settings


def remap(
    image: ImageLike | Clip,
    palette: Colors,
    *,
    dither: str | None = None,
    strength: float = 1.0,
    linear: bool = False,
    space: str = "rgb",
    backend: str = "auto",
) -> Result:
    """Give each pixel the nearest colour of a palette, which keeps its values and its order.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
        If it has transparent pixels and the palette has no such entry, one is appended.
    palette : sequence of colours
        Up to 4,096, such as ``"#ff0000"`` or ``(255, 0, 0)``, or another result's ``palette``.
    dither, strength, linear, space, backend
        As for `quantize`.

    Examples
    --------
    ``remap("cat.jpg", quantize("sunset.jpg", 10).palette)``
    """
    settings, clip = Settings.of(locals()), as_clip(image).in_srgb()
    colors = _suited_to(clip, rgba_colors("palette", palette))
    channels = colors.shape[1]

    def job(engine: Engine) -> Result:
        painter = Painter(engine.backend, colors, settings.space_for(channels))
        frames = (with_channels(frame, channels) for frame in clip.frames)
        return make_result(
            clip, paint_frames(frames, painter, settings.dithering), MSE_WEIGHTS, engine, ordered=True
        )

    return settings.run(job, channels)


def _suited_to(clip: Clip, colors: Pixels) -> Pixels:
    """Return RGBA colours without alpha if nothing has any, and with a clear entry if the clip needs one."""
    whole_number("the number of colours in palette", len(colors), 1, MOST_COLORS)
    alphas = [frame[..., 3] if frame.shape[2] == 4 else np.array(255) for frame in clip.frames]
    if colors[:, 3].max() < 255 == max(alpha.max() for alpha in alphas):
        raise ValueError("the picture has opaque pixels, but palette has no opaque colour")
    if colors[:, 3].all() and not all(alpha.all() for alpha in alphas):
        return np.vstack([colors, np.zeros((1, 4), np.uint8)])
    return colors if clip.channels == 4 or colors[:, 3].min() < 255 else colors[:, :3].copy()
