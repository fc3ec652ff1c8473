"""Paint the sample pictures in data/samples/. They come from a seed and formulas, and from nothing else."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

Field: TypeAlias = NDArray[np.floating[Any]]

SEED = 2024
SIZE = 512
# Painted at twice the size and reduced, for smooth edges. X and Y run from 0 to 1, rightwards and down.
CANVAS = 2 * SIZE
Y, X = np.mgrid[:CANVAS, :CANVAS] / CANVAS


def ramp(position: Field | float, colors: str) -> Field:
    """Look `position`, from 0 to 1, up in a gradient through evenly spaced hex colours."""
    stops = np.array([ImageColor.getrgb(f"#{color}") for color in colors.split()])
    places = np.linspace(0, 1, len(stops))
    channels = [np.interp(position, places, channel) for channel in stops.T]
    return np.moveaxis(np.array(channels), 0, -1)


def blend(under: Field, over: Field, opacity: Field) -> Field:
    """Paint `over` on `under`. The opacity is clipped, so a steep slope makes a crisp edge."""
    return np.asarray(under + (over - under) * opacity.clip(0, 1)[..., None])


def noise(rng: np.random.Generator, roughness: float) -> Field:
    """Return cloud-like noise with a standard deviation of 1. Roughness 0 is rolling, 1 is craggy."""
    frequency = np.hypot(np.fft.fftfreq(CANVAS)[:, None], np.fft.rfftfreq(CANVAS)) * CANVAS
    spectrum = np.fft.rfft2(rng.standard_normal(X.shape)) / (frequency**2 + 6) ** (2 - roughness)
    field = np.fft.irfft2(spectrum)
    return np.asarray((field - field.mean()) / field.std())


def sample(field: Field, x: Field, y: Field) -> Field:
    """Read `field` at other coordinates, wrapping round its edges."""
    return np.asarray(field[(y * CANVAS).astype(int) % CANVAS, (x * CANVAS).astype(int) % CANVAS])


def lake(rng: np.random.Generator) -> Field:
    """Paint a sunset behind hazy ridges, mirrored in water."""
    shore = 0.66
    scene = ramp(Y / 0.5, "101a5c 45268f b5309a ff5a5f ffa53c ffe07a")
    clouds = sample(noise(rng, 0.95), X * 0.7, Y * 4)
    scene = blend(scene, ramp(Y / 0.45, "5a3fb0 ff6f9c ffc46b fff2c0"), (clouds - 0.3) * 0.5)
    from_sun = np.hypot(X - 0.62, Y - 0.37)
    scene = blend(scene, ramp(from_sun * 4, "fff3b0 ffb040 ff7050"), np.exp(-from_sun * 8) * 1.3)
    scene = blend(scene, ramp(0, "fffbe6"), (0.055 - from_sun) * 400)
    for depth in np.linspace(0, 1, 5):
        skyline = noise(rng, 0.85)[0]
        valley = 0.09 * np.exp(-(((X - 0.62) / 0.3) ** 2))
        crest = 0.38 + 0.2 * depth + valley + 0.022 * (skyline - skyline.mean())
        rock = ramp(depth, "d8508a 96348f 562a85 26236b 0b1238")
        mist = ramp(depth, "ffb070 ff7f80 c8559a 6a48a8 1c2a68")
        scene = blend(scene, blend(rock, mist, (Y - crest) * 6), (Y - crest) * CANVAS)
    nearness = (Y - shore) / (1 - shore)
    ripples = sample(noise(rng, 0.9), X * 1.5, Y * 22) * (0.15 + nearness)
    mirrored = sample(scene, (X + 0.008 * ripples).clip(0, 0.999), shore - 0.48 * nearness + 0.014 * ripples)
    water = blend(mirrored, ramp(nearness, "6a3fb0 7a1f8c 1c1060"), 0.1 + 0.55 * nearness**4)
    return blend(scene, water, (Y - shore) * CANVAS)


def agate(rng: np.random.Generator) -> Field:
    """Paint swirling bands of polished stone."""
    field = 1.5 * (X + Y) + 0.42 * noise(rng, 0.1) + 0.015 * noise(rng, 0.8)
    colors = "071a52 0b5fb0 10c8d8 e8fff4 ffd23c ff7a1a e0185c 6a1290 071a52"
    stone = ramp(field * 0.62 % 1, colors)
    veins = np.sin(field * 70 + 2 * np.sin(field * 23))
    stone = blend(stone, stone * 0.6, (veins - 0.2) * 0.7)
    return blend(stone, ramp(0, "fff6dc"), (np.cos(field * 9) - 0.992) * 130)


def marbles(rng: np.random.Generator) -> Field:
    """Paint glossy marbles of every hue, large ones first and smaller ones in the gaps."""
    scene = ramp((X + Y) / 2, "262a66 0a0a24")
    room = np.full(X.shape, np.inf)
    for index, limit in enumerate(np.geomspace(0.16, 0.016, 110)):
        row, column = max(rng.integers(CANVAS, size=(60, 2)), key=lambda at: min(room[*at], limit))
        radius = min(room[row, column] - 0.003, limit)
        u, v = (X - X[row, column]) / radius, (Y - Y[row, column]) / radius
        hue = index * 0.382 % 1  # The golden angle keeps the large ones apart.
        color = ramp(hue, "ff2850 ff8214 ffdc1e 46dc3c 0ad2d2 1e64ff b43cff ff2850")
        distance = np.hypot(u, v)
        room = np.minimum(room, (distance - 1) * radius)
        near = distance < 1.1
        u, v, distance = u[near], v[near], distance[near]
        height = np.sqrt((1 - distance**2).clip(0))
        ball = color * (0.2 + 0.9 * (0.75 * height - 0.4 * u - 0.5 * v).clip(0))[:, None]
        ball = blend(ball, 0.7 * color + 80, (1 - height) ** 2 * (0.6 * u + 0.8 * v) * 1.3)
        glint = np.hypot(u + 0.36, v + 0.44)
        ball = blend(ball, ramp(0, "ffffff"), 0.4 * np.exp(-glint * 4) + 1.4 * np.exp(-((glint * 8) ** 4)))
        scene[near] = blend(scene[near], ball, (1 - distance) * radius * CANVAS)
    return scene


def paint_samples() -> dict[str, Image.Image]:
    """Return each sample under its file name."""
    pictures = {}
    for paint in (agate, lake, marbles):
        pixels = paint(np.random.default_rng(SEED)).clip(0, 255).round().astype(np.uint8)
        pictures[f"{paint.__name__}.jpg"] = Image.fromarray(pixels).reduce(CANVAS // SIZE)
    return pictures


if __name__ == "__main__":
    for name, picture in paint_samples().items():
        picture.save(Path(__file__).with_name("samples") / name, quality=92, subsampling=0, optimize=True)
