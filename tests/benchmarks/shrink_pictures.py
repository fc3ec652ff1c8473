"""Draw docs/shrink.md's pictures: ``python -m tests.benchmarks.shrink_pictures``, with VIVIDQ_DATA set."""

import json
import os
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

import vividq
from tests.benchmarks.test_shrink import SETTINGS, run, score
from tests.reference import ROOT
from vividq.io_utils.formats.png.writer import png_of

FOLDER = Path(os.environ["VIVIDQ_DATA"]) / "gb82"
CROPS = {"baby": (150, 130), "mc3": (190, 210)}
WIDTH, HEIGHT, CAPTION, GAP = 150, 110, 26, 4


def draw_crops():
    sheet = Image.new("RGB", (3 * (2 * WIDTH + GAP) - GAP, len(CROPS) * (2 * HEIGHT + CAPTION)), "white")
    for row, (name, (left, top)) in enumerate(CROPS.items()):
        content = (FOLDER / "photos" / f"{name}.png").read_bytes()
        original, peer = vividq.load(content), run(["pngquant", "-"], content)[0]
        ours = vividq.shrink(content, quality=score(original, vividq.load(peer))).data
        for column, (tool, data) in enumerate(
            {"original": content, "pngquant": peer, "vividq shrink": ours}.items()
        ):
            x, y, pixels = column * (2 * WIDTH + GAP), row * (2 * HEIGHT + CAPTION), vividq.load(data)
            sheet.paste(
                Image.fromarray(pixels[top:, left:][:HEIGHT, :WIDTH].repeat(2, 0).repeat(2, 1)), (x, y)
            )
            caption = (
                f"{tool}: {len(data) / 1000:.0f} kB"
                + f", quality {score(original, pixels):.1f}" * bool(column)
            )
            ImageDraw.Draw(sheet).text(
                (x + 2, y + 2 * HEIGHT + 3), caption, "black", ImageFont.load_default(15)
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
