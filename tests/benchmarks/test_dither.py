"""Dithering beside Pillow's for looks, and beside libimagequant's for time."""

import tracemalloc
from functools import partial

import imagequant
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

import vividq

BLUR = 2  # The Gaussian's standard deviation, in pixels.
PALETTES = {
    "black and white": "bw",
    "black, white and red": "epaper-bwr",
    "Game Boy": "gameboy",
    "measured e-paper": "191e21 e8e8e8 2157ba 125f20 b21318 efde44",
    "PICO-8": "pico8",
    "Solarized": "solarized",
}
STATED = (0.98, 0.95, 1.00, 0.89, 0.39, 0.87)  # Their errors over Pillow's, in docs/palettes.md.


@pytest.fixture(scope="module")
def photos(shared_data):
    return [vividq.load(path) for path in sorted((shared_data / "gb82" / "photos").glob("*.png"))]


def blurred(image):
    return rgb2lab(gaussian_filter(image.astype(np.float32) / 255, (BLUR, BLUR, 0)))


def pillow(image, palette):
    table = Image.new("P", (1, 1))
    table.putpalette(palette.tobytes())
    return np.array(Image.fromarray(image).quantize(palette=table).convert("RGB"))


def mosaic(photos, megapixels):
    """Nine photographs as one, resized, with a little of a camera's grain."""
    side = round(1000 * megapixels**0.5)
    whole = Image.fromarray(np.vstack([np.hstack(photos[at : at + 3]) for at in (0, 3, 6)]))
    grain = np.random.default_rng(0).integers(-3, 4, (side, side, 3), np.int16)
    return (np.array(whole.resize((side, side))) + grain).clip(0, 255).astype(np.uint8)


def test_blurred_error_against_pillow(photos, check):
    originals = list(map(blurred, photos))
    for (name, palette), stated in zip(PALETTES.items(), STATED, strict=True):
        errors = np.zeros(2)
        for photo, original in zip(photos, originals, strict=True):
            ours = vividq.remap(photo, palette, dither="floyd-steinberg")
            images = ours.image, pillow(photo, ours.palette)
            errors += [np.linalg.norm(blurred(image) - original, axis=2).mean() for image in images]
        check(
            f"{name}: blurred CIELAB error ({errors[0] / len(photos):.2f}) / Pillow's",
            errors[0] / errors[1],
            stated + 0.02,
        )


@pytest.mark.parametrize("megapixels", [2.5, 10])
def test_time_against_libimagequant(photos, race, check, megapixels):
    image = mosaic(photos, megapixels)
    rgba, side = Image.fromarray(image).convert("RGBA").tobytes(), len(image)
    methods = "floyd-steinberg", "ordered"
    runners = [partial(vividq.quantize, space="oklab", dither=method, threads=1) for method in methods]
    for runner in runners:
        runner(image[:8])
    runners.append(lambda _: imagequant.quantize_raw_rgba_bytes(rgba, side, side, 1.0, 256))
    _, (diffused, ordered, peer) = race(runners, {"mosaic": image}, turns=3)
    check(f"{megapixels} MP, Oklab, Floyd–Steinberg ({diffused:.2f} s) / libimagequant", diffused / peer, 0.6)
    check(f"{megapixels} MP, Oklab, ordered / Floyd–Steinberg", ordered / diffused, 1.1)


@pytest.mark.parametrize("megapixels", [1.2, 12])
def test_memory_with_soft_alpha(photos, check, megapixels):
    image = mosaic(photos, megapixels)
    alpha = np.linspace(-64, 320, len(image)).clip(0, 255).astype(np.uint8)
    image = np.dstack([image, np.broadcast_to(alpha, image.shape[:2])])
    vividq.quantize(image[:8], dither="floyd-steinberg")
    tracemalloc.start()
    vividq.quantize(image, dither="floyd-steinberg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    check(f"{megapixels} MP, soft alpha, dithered: bytes a pixel", peak / len(image) ** 2, 25)
