"""``vividq score``: grade a quantised picture, whatever made it."""

import json
from pathlib import Path

import click
import numpy as np

import vividq
from vividq import contest
from vividq.commands.shared import options
from vividq.commands.shared.tables import print_score
from vividq.io_utils.pictures.pixels import flatten, load, resize
from vividq.objective.arrays import Pixels
from vividq.settings import Settings


@options.command()
@click.argument("original", type=options.INPUT)
@click.argument("quantized", type=options.INPUT)
@options.weights_option()
@options.json_option
def score(original: Path, quantized: Path, as_json: bool, settings: Settings) -> None:
    """Score a quantised picture against its original.

    If QUANTIZED is 512×512, ORIGINAL is resized to match, as the contest's grader does. Points are
    shown for a picture that the contest would accept: 512×512, with exactly 37 colours.
    """
    before, after = flatten(load(original)), flatten(load(quantized))
    if _size(after) == contest.SIZE:
        before = resize(before, contest.SIZE)
    if before.shape != after.shape:
        raise click.ClickException(
            "{} is {}×{} but {} is {}×{}.".format(original, *_size(before), quantized, *_size(after))
        )
    result = vividq.score(before, after, weights=settings.objective_weights)
    colors = _count_colors(after)
    by_the_rules = _size(after) == contest.SIZE and contest.by_the_rules(colors, settings.objective_weights)
    fields = {
        "score": result.total,
        "mse": result.mse,
        "max_color_cost": result.max_color_cost,
        "mean_color_cost": result.mean_color_cost,
        "colors": colors,
        "points": contest.points(result.total) if by_the_rules else None,
    }
    if as_json:
        click.echo(json.dumps(fields, indent=2))
    else:
        print_score(quantized.name, fields)


def _size(pixels: Pixels) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def _count_colors(pixels: Pixels) -> int:
    seen = np.zeros((256, 256, 256), bool)
    seen[pixels[..., 0], pixels[..., 1], pixels[..., 2]] = True
    return int(np.count_nonzero(seen))
