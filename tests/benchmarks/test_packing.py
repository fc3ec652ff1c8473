"""PNG sizes beside oxipng's at level 2, which is given both our file and Pillow's of the same pixels."""

import io

import numpy as np
import oxipng
import pytest
from PIL import Image

import vividq
from vividq.io_utils.formats.png.writer import png_of

FILES = {
    "indexed": lambda pixels: vividq.quantize(pixels).to_bytes(),
    "16 colours, dithered": lambda pixels: vividq.quantize(pixels, 16, dither="floyd-steinberg").to_bytes(),
    "true colour": png_of,
    "grey": lambda pixels: png_of(np.asarray(Image.fromarray(pixels).convert("L"))),
    "grey, indexed": lambda pixels: vividq.quantize(Image.fromarray(pixels).convert("L")).to_bytes(),
}


def oxipngs_size(content):
    plain = io.BytesIO()
    Image.open(io.BytesIO(content)).save(plain, "PNG")
    files = (content, plain.getvalue())
    return min(len(oxipng.optimize_from_memory(file, level=2, color_type_reduction=False)) for file in files)


@pytest.mark.parametrize("kind", FILES)
def test_packing(shared_data, check, kind):
    folder = shared_data / "gb82"
    paths = [
        *sorted(folder.glob("photos/*"))[::4],
        *sorted(folder.glob("screens/*"))[::2],
        folder / "windows95.png",
    ]
    files = {path.name: FILES[kind](vividq.load(path)) for path in paths}
    ratios = {name: len(content) / oxipngs_size(content) for name, content in files.items()}
    worst = max(ratios, key=ratios.get)
    check(f"PNG, {kind}: mean bytes / oxipng", np.mean(list(ratios.values())), 1.03)
    check(f"PNG, {kind}: worst bytes / oxipng, on {worst}", ratios[worst], 1.03)


def test_lossless(shared_data, check):
    paths = [*shared_data.glob("published/*/*.png"), *shared_data.glob("gb82/screens/*.png")]
    files = [path.read_bytes() for path in paths + sorted(shared_data.glob("gb82/photos/*.png"))[::6]]
    ours = np.array([len(vividq.shrink(file, lossless=True, replacing=True).data) for file in files])
    theirs = np.array([len(oxipng.optimize_from_memory(file, level=2)) for file in files])
    check("--lossless: bytes / oxipng", ours.sum() / theirs.sum(), 1.03)
    check("--lossless: the same for the worst file", (ours / theirs).max(), 1.03)
