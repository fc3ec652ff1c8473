"""``vividq vq encode`` and ``vividq vq decode``: pictures as blocks from a small codebook."""

import json
import math
import re
from pathlib import Path

import click

import vividq
from vividq.commands.shared import options
from vividq.commands.shared.messages import progress_bar, say, search_errors, usage_errors
from vividq.commands.shared.outputs import check_output, save
from vividq.io_utils.formats.png.writer import png_of
from vividq.io_utils.formats.vq import MAX_CODEWORDS
from vividq.io_utils.pictures.clips import as_still
from vividq.settings import Settings


def _parse_block(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([1-4])\s*(?:[xX×]\s*([1-4])\s*)?", text)):
        raise click.BadParameter(f"{text!r} is not a width and a height from 1x1 to 4x4.")
    return int(match[1]), int(match[2] or match[1])


@click.group()
def vq() -> None:
    """Compress pictures by vector quantisation."""


@vq.command(cls=options.Command, context_settings={"show_default": True})
@click.argument("source", metavar="INPUT", type=options.INPUT)
@click.option("-o", "--out", type=options.PATH, required=True, help="The .vq file to write.")
@click.option(
    "-k", "--codewords", type=click.IntRange(1, MAX_CODEWORDS), default=256, help="The most distinct blocks."
)
@click.option("--block", default="2x2", callback=_parse_block, metavar="WxH", help="From 1x1 to 4x4.")
@options.effort_options("normal")
@options.force_option
@options.json_option
def encode(
    source: Path,
    out: Path,
    codewords: int,
    block: tuple[int, int],
    force: bool,
    as_json: bool,
    settings: Settings,
) -> None:
    """Write a .vq file, and print its bits a pixel and its PSNR."""
    check_output(out, [source], force, ".vq")
    (pixels,) = as_still(source).in_srgb().frames
    if pixels.shape[2] == 4:
        say("A .vq file holds no transparency, so the picture is flattened over white.")
    with usage_errors():
        settings.engine()
    with search_errors(), progress_bar(1) as show:
        encoded = vividq.vq_encode(
            pixels,
            codewords,
            block=block,
            backend=settings.backend,
            on_progress=lambda at: show(at.fraction, source.name),
            **settings.search,
        )
    if encoded.stop_reason == "time_limit":
        say("The time limit cut the search short.")
    save(out, encoded.data)
    size, bits, psnr = len(encoded.data), encoded.bits_per_pixel, encoded.psnr
    if as_json:
        facts = {"codewords": encoded.codewords, "bytes": size, "bits_per_pixel": bits, "mse": encoded.mse}
        click.echo(json.dumps(facts | {"psnr": psnr if math.isfinite(psnr) else None}, indent=2))
    else:
        quality = f"MSE {encoded.mse:.2f}, PSNR {psnr:.2f} dB"
        click.echo(f"{encoded.codewords} codewords, {size:,} bytes, {bits:.3f} bits a pixel, {quality}")


@vq.command()
@click.argument("source", metavar="FILE.vq", type=options.INPUT)
@click.option("-o", "--out", type=options.PATH, required=True, help="The PNG to write.")
@options.force_option
def decode(source: Path, out: Path, force: bool) -> None:
    """Turn a .vq file back into a picture."""
    check_output(out, [source], force, ".png")
    save(out, png_of(vividq.vq_decode(source)))
