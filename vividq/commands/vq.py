"""``vividq vq encode`` and ``vividq vq decode``: pictures as blocks from a small codebook."""

import json
import math
import re
from pathlib import Path

import click

import vividq
from io_utils.png_format import true_color_png
from vividq.commands import options, single
from vividq.commands.messages import announce_compilation, say, search_errors, usage_errors


def _parse_block(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([1-4])\s*(?:[xX×]\s*([1-4])\s*)?", text)):
        raise click.BadParameter(f"{text!r} is not a width and a height from 1x1 to 4x4.")
    return int(match[1]), int(match[2] or match[1])


@click.group()
def vq() -> None:
    """Compress pictures by vector quantisation."""


@vq.command(context_settings={"show_default": True})
@click.argument("source", metavar="INPUT", type=single.INPUT)
@click.option("-o", "--out", type=options.PATH, required=True, help="The .vq file to write.")
@click.option("-k", "--codewords", type=options.COLOR_COUNT, default=256, help="The most distinct blocks.")
@click.option("--block", default="2x2", callback=_parse_block, metavar="WxH", help="From 1x1 to 4x4.")
@options.effort_options("normal")
@options.force_option
@options.json_option
def encode(
    source: Path,
    out: Path,
    codewords: int,
    block: tuple[int, int],
    effort: str,
    time_limit: float | None,
    seed: int,
    backend: str,
    threads: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """Write a .vq file, and print its bits a pixel and its PSNR."""
    from vividq.commands.progress import progress_bar

    single.check_output(out, [source], force, ".vq")
    pixels = vividq.load(source)
    if pixels.shape[2] == 4:
        say("A .vq file holds no transparency, so the picture is flattened over white.")
    with usage_errors():
        vividq.warm_up(
            backend, announce_compilation, effort, transparent=True
        )  # Those kernels take any dimension.
    with search_errors(), progress_bar(1) as show:
        encoded = vividq.vq_encode(
            pixels,
            codewords,
            block=block,
            effort=effort,
            time_limit=time_limit,
            seed=seed,
            backend=backend,
            threads=threads,
            on_progress=lambda progress: show(progress.fraction, source.name),
        )
    single.save(out, encoded.data)
    size, bits, psnr = len(encoded.data), encoded.bits_per_pixel, encoded.psnr
    if as_json:
        facts = {"codewords": encoded.codewords, "bytes": size, "bits_per_pixel": bits, "mse": encoded.mse}
        click.echo(json.dumps(facts | {"psnr": psnr if math.isfinite(psnr) else None}, indent=2))
    else:
        quality = f"MSE {encoded.mse:.2f}, PSNR {psnr:.2f} dB"
        click.echo(f"{encoded.codewords} codewords, {size:,} bytes, {bits:.3f} bits a pixel, {quality}")


@vq.command()
@click.argument("source", metavar="FILE.vq", type=single.INPUT)
@click.option("-o", "--out", type=options.PATH, required=True, help="The PNG to write.")
@options.force_option
def decode(source: Path, out: Path, force: bool) -> None:
    """Turn a .vq file back into a picture."""
    single.check_output(out, [source], force, ".png")
    single.save(out, true_color_png(vividq.vq_decode(source)))
