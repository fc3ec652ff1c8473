"""Draw docs/shrink.md's pictures: ``python -m tests.benchmarks.shrink_pictures``, with VIVIDQ_DATA set."""

import json
import os
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import vividq
from tests.benchmarks.test_shrink import SETTINGS, pngquant_and_oxipng, rgba, run, score
from tests.files import saved
from tests.reference import ROOT
from vividq.io_utils.formats.png.writer import png_of

FOLDER = Path(os.environ["VIVIDQ_DATA"]) / "gb82"
WIDTH, HEIGHT, ZOOM, CAPTION, GAP = 100, 56, 3, 26, 4


def sprite():
    """A photograph in a disc, over a soft shadow."""
    disc = Image.new("L", (1024, 1024))
    ImageDraw.Draw(disc).ellipse((140, 110, 860, 830), fill=255)
    disc = disc.resize((256, 256), Image.LANCZOS)
    picture = Image.new("RGBA", disc.size)
    picture.putalpha(
        disc.rotate(0, translate=(6, 12)).filter(ImageFilter.GaussianBlur(9)).point(lambda a: a // 2)
    )
    face = Image.open(FOLDER / "photos" / "flowers.png").resize(disc.size, Image.LANCZOS)
    face.putalpha(disc)
    return saved(np.array(Image.alpha_composite(picture, face)))


def draw_crops():
    wiki, messages = (
        (FOLDER / "screens" / f"{name}.png").read_bytes() for name in ("codec_wiki", "gmessages")
    )
    crops = [(wiki, 40, 205), (messages, 85, 470), (sprite(), 140, 170)]
    cell = ZOOM * WIDTH + GAP, ZOOM * HEIGHT + CAPTION
    sheet = Image.new("RGB", (3 * cell[0] - GAP, len(crops) * cell[1]), "white")
    for row, (content, left, top) in enumerate(crops):
        original, peer = rgba(content), pngquant_and_oxipng(content, SETTINGS["quality 0-80"])[0]
        ours = vividq.shrink(original, quality=score(original, rgba(peer))).data
        for column, (tool, data) in enumerate(
            {"original": content, "pngquant, oxipng": peer, "vividq": ours}.items()
        ):
            x, y, pixels = column * cell[0], row * cell[1], rgba(data)
            crop = Image.fromarray(pixels[top:, left:][:HEIGHT, :WIDTH].repeat(ZOOM, 0).repeat(ZOOM, 1))
            sheet.paste(crop, (x, y), crop)
            caption = (
                f"{tool}: {len(data) / 1000:.0f} kB"
                + f", quality {score(original, pixels):.0f}" * bool(column)
            )
            ImageDraw.Draw(sheet).text(
                (x + 2, y + ZOOM * HEIGHT + 3), caption, "black", ImageFont.load_default(15)
            )
    (ROOT / "docs" / "shrink.png").write_bytes(png_of(np.asarray(sheet)))


def draw_chart():
    files = [path.read_bytes() for path in sorted((FOLDER / "photos").glob("*.png"))]

    def point(make):
        made = [(vividq.load(content), make(content)) for content in files]
        return np.mean(
            [(score(original, vividq.load(data)), len(data) / 1000) for original, data in made], axis=0
        )

    peer = [
        point(lambda file, q=q: run(["pngquant", "-Q", f"0-{q}", "-"], file)[0])
        for q in (55, 70, 80, 90, 100)
    ]
    ours = [point(lambda file, q=q: vividq.shrink(file, quality=q).data) for q in (50, 65, 75, 80, 85)]
    stored = [
        each for name, each in json.loads((FOLDER / "pngquant.json").read_text()).items() if "photos" in name
    ]
    newer = [
        np.mean([(each[s]["ssimulacra2"], each[s]["bytes"] / 1000) for each in stored], axis=0)
        for s in SETTINGS
    ]
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    for label, points, style in (
        ("pngquant 2.17", peer, "o-"),
        ("pngquant 3.0.3", newer, "s"),
        ("vividq shrink", ours, "o-"),
    ):
        axes.plot(*np.transpose(points), style, label=label)
    axes.set(xlabel="mean SSIMULACRA 2", ylabel="mean kB", ylim=0, title="17 photographs of 576×576 pixels")
    axes.grid(alpha=0.3)
    axes.legend()
    FigureCanvasAgg(figure).draw()
    (ROOT / "docs" / "shrink_chart.png").write_bytes(png_of(np.asarray(figure.canvas.buffer_rgba())[..., :3]))


if __name__ == "__main__":
    draw_crops()
    draw_chart()
