"""The options that cut, resize and time an input. They only parse: `Shaping` does the checking."""

import functools
import re

import click

from vividq.commands.shared.options import Between, together
from vividq.io_utils.palettes.colors import parse_color
from vividq.io_utils.pictures.shaping import MAX_FPS, MAX_PLAYS, MAX_SPEED, RESIZES


def _parse_crop(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
    if text is None:
        return None
    if not (
        match := re.fullmatch(
            r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})(?:\s*\+\s*(\d{1,9})\s*\+\s*(\d{1,9}))?\s*", text
        )
    ):
        raise click.BadParameter(f"{text!r} is not a size and a corner such as 640x360+20+40.")
    return tuple(map(int, match.groups("0")))


def _parse_time(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"(\d{1,4}:){0,2}(\d{1,9}\.?\d*|\.\d+)s?", text.strip()):
        raise click.BadParameter(f"{text!r} is not a time such as 2.5 or 1:30.")
    return functools.reduce(
        lambda total, part: 60 * total + float(part), text.strip().rstrip("s").split(":"), 0.0
    )


def _parse_matte(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
    if text is None:
        return None
    try:
        color = parse_color(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None
    if color[3:] not in ((), (255,)):
        raise click.BadParameter(f"{text!r} is not opaque.")
    return color[:3]


shaping_options = together(
    click.option("--width", type=click.IntRange(1), help="Resize first. Alone, it keeps the proportions."),
    click.option("--height", type=click.IntRange(1), help="Likewise."),
    click.option(
        "--resize",
        type=click.Choice(RESIZES),
        default="stretch",
        help="To reach both sides, or to join frames of several sizes: distort, cut off or add margins.",
    ),
    click.option("--crop", callback=_parse_crop, metavar="WxH+X+Y", help="Take this part, before resizing."),
    click.option(
        "--fps",
        type=Between(0, MAX_FPS, min_open=True),
        help="Frames a second: the most to take from a video, or the rate at which to join pictures.",
    ),
    click.option(
        "--start", default="0", callback=_parse_time, metavar="SECONDS", help="Of a video or an animation."
    ),
    click.option("--end", callback=_parse_time, metavar="SECONDS", help="Likewise."),
    click.option(
        "--loop", type=click.IntRange(0, MAX_PLAYS), help="How often an animation plays; 0 is for ever."
    ),
    click.option(
        "--speed",
        type=Between(1 / MAX_SPEED, MAX_SPEED),
        default=1,
        metavar="FACTOR",
        help="Play so many times faster.",
    ),
    click.option(
        "--hold",
        default="0",
        callback=_parse_time,
        metavar="SECONDS",
        help="Show the last frame so much longer.",
    ),
    click.option("--bounce", is_flag=True, help="Play forwards and then backwards."),
    click.option(
        "--matte",
        callback=_parse_matte,
        metavar="HEX",
        help="Blend partly transparent pixels with this colour, as a GIF cannot hold them.",
    ),
)
