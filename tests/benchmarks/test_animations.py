"""GIFs through `quantize` with their pixels unchanged, beside ``gifsicle -O3 -Okeep-empty``."""

import shutil
import subprocess
import time

import numpy as np
import pytest
from PIL import Image, ImageDraw

import vividq

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["gifsicle", "gifdiff", "ffmpeg"])),
    reason="gifsicle or ffmpeg is not installed",
)


def pan(photo, _screen):
    return [photo.crop((4 * step, 100, 4 * step + 320, 340)) for step in range(24)]


def scroll(_photo, screen):
    return [screen.crop((0, 6 * step, 500, 6 * step + 300)) for step in range(24)]


def typing(photo, screen):
    screen.paste(photo.resize((240, 160)), (300, 200))
    frames = [screen]
    for step in range(150):
        frames.append(frames[-1].copy())
        place = 30 + 9 * (step % 50), 30 + 16 * (step // 50)
        ImageDraw.Draw(frames[-1]).text(place, chr(65 + 7 * step % 50), "black", font_size=13)
    return frames


def sprites(photo, _screen):
    sprite, frames = photo.resize((32, 32)), [Image.new("RGBA", (120, 90)) for _ in range(20)]
    for step, frame in enumerate(frames):
        frame.paste(sprite, (80, 5))
        frame.paste(sprite, (3 * step, 30 + step))
    return frames


def tiles(_photo, _screen):
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=(6, 8, 8), dtype=np.uint8)[rng.integers(6, size=(40, 70))]
    pixels = (80 * level).swapaxes(1, 2).reshape(320, -1).repeat(2, 0).repeat(2, 1)
    return [Image.fromarray(pixels[:, 6 * step : 6 * step + 800]) for step in range(8)]


def blink(_photo, _screen):
    return [Image.fromarray(255 * np.eye(8, k=step, dtype=np.uint8)) for step in range(3)]


def by_ffmpeg(frames, colors, path):
    size = "x".join(map(str, frames[0].size))
    palette = f"split[a][b];[a]palettegen={colors}[p];[b][p]paletteuse=dither=bayer"
    command = f"ffmpeg -v error -f rawvideo -pix_fmt rgba -s {size} -r 10 -i - -vf {palette}".split()
    subprocess.run([*command, path], input=b"".join(f.convert("RGBA").tobytes() for f in frames), check=True)


@pytest.fixture
def compare(check, tmp_path):
    def compare(path):
        result = vividq.quantize(path)
        result.save(tmp_path / "ours.gif")
        subprocess.run(["gifdiff", path, tmp_path / "ours.gif"], check=True)
        started, ours = time.process_time(), result.to_bytes("gif")
        what = f"{path.name}: {len(ours) / 1000:.1f} kB, written in {time.process_time() - started:.2f} s"
        theirs = subprocess.check_output(["gifsicle", "-w", "-O3", "-Okeep-empty", path])
        check(f"{what} / gifsicle", len(ours) / len(theirs), 1.05)
        others = (f"{kind} {len(result.to_bytes(kind)) / 1000:.1f} kB" for kind in ("png", "webp"))
        print(
            f"{path.name}: was {path.stat().st_size / 1000:.1f} kB, gifsicle {len(theirs) / 1000:.1f} kB",
            *others,
            sep=", ",
        )

    return compare


def test_real_gifs(shared_data, compare):
    for path in sorted((shared_data / "gifs").glob("*.gif")):
        compare(path)


@pytest.mark.parametrize("colors", [16, 256])
@pytest.mark.parametrize("film", [pan, scroll, typing, sprites, tiles, blink])
def test_ffmpegs_gifs(shared_data, tmp_path, compare, film, colors):
    names = "kodak/kodim23.png", "gb82/windows95.png"
    frames = film(*(Image.open(shared_data / name).convert("RGB") for name in names))
    by_ffmpeg(frames, colors, path := tmp_path / f"{film.__name__}_{colors}.gif")
    compare(path)
