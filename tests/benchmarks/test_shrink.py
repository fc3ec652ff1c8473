"""`shrink` beside pngquant and gifsicle. Scores are our own SSIMULACRA 2."""

import json
import resource
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import vividq
from tests.reference import ROOT
from vividq.heuristics.palette.efforts import NO_MOVES, plan_for
from vividq.heuristics.shrinking import palettes
from vividq.io_utils.pictures.clips import Clip, decode_clip
from vividq.io_utils.pictures.frames import Timing
from vividq.objective.perception.meter import Meter

SETTINGS = {"default": [], "quality 0-80": ["--quality", "0-80"]}
NEEDED = ("pngquant", "butteraugli_main", "ffmpeg", "gifsicle")
pytestmark = pytest.mark.skipif(not all(map(shutil.which, NEEDED)), reason=f"needs {', '.join(NEEDED)}")


@pytest.fixture(scope="module", autouse=True)
def warm():
    vividq.shrink(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8), format="gif")


def run(command, content=None):
    """Return a program's output and its CPU time."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(command, input=content, capture_output=True, check=True).stdout
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def timed_shrink(image, **options):
    started = time.process_time()
    return vividq.shrink(image, **options), time.process_time() - started


def score(original, picture):
    _, firsts, labels = np.unique(picture[..., :3] @ [1, 256, 65536], return_index=True, return_inverse=True)
    palette = picture[..., :3].reshape(-1, 3)[firsts]
    return Meter(original).scores(palette, labels.reshape(picture.shape[:2]))[0]


def butteraugli(path, data, folder):
    (folder / "result.png").write_bytes(data)
    return float(run(["butteraugli_main", path, folder / "result.png", "--pnorm", "3"])[0].split()[-1])


def cases(shared_data, kind):
    """Yield each picture's path, with each setting's arguments and pngquant 3's figures."""
    for name, figures in json.loads((shared_data / "gb82" / "pngquant.json").read_text()).items():
        for setting in SETTINGS if name.startswith(kind) else ():
            yield shared_data / "gb82" / name, SETTINGS[setting], figures[setting]


@pytest.mark.parametrize(("kind", "most_bytes"), [("photos", 0.62), ("screens", 0.85)])
def test_gb82(shared_data, check, tmp_path, kind, most_bytes):
    ours, fast, theirs, over = [], [], [], []
    for path, arguments, peer in cases(shared_data, kind):
        content, quality = path.read_bytes(), peer["ssimulacra2"]
        theirs.append((peer["bytes"], run(["pngquant", *arguments, "-"], content)[1], peer["butteraugli"]))
        shrunk, seconds = timed_shrink(content, quality=quality)
        ours.append((len(shrunk.data), seconds, butteraugli(path, shrunk.data, tmp_path)))
        over.append(shrunk.quality - quality)
        shrunk, seconds = timed_shrink(content, quality=quality, effort="fast")
        fast.append((len(shrunk.data), seconds, 0))
    size, seconds, distance = np.sum(ours, axis=0) / np.sum(theirs, axis=0)
    check(f"{kind}: bytes / pngquant 3's", size, at_most=most_bytes)
    for n, setting in enumerate(SETTINGS):
        part = np.sum(ours[n::2], axis=0)[0] / np.sum(theirs[n::2], axis=0)[0]
        check(f"{kind}: the same, at {setting} alone", part, at_most=most_bytes)
    check(f"{kind}: Butteraugli / pngquant 3's", distance, at_most=1.05)
    check(f"{kind}: CPU time / pngquant 2's", seconds, at_most=4)
    check(f"{kind}: least score over the floor (mean {np.mean(over):.2f})", min(over), at_least=0)
    size, seconds, _ = np.sum(fast, axis=0) / np.sum(theirs, axis=0)
    check(f"{kind}, fast: bytes / pngquant 3's", size, at_most=0.8 if kind == "photos" else 1)
    check(f"{kind}, fast: CPU time / pngquant 2's", seconds, at_most=1)


def test_other_photographs(photographs, check, tmp_path):
    ours, theirs = [], []
    for pixels in photographs.values():
        Image.fromarray(pixels).save(path := tmp_path / "original.png")
        for arguments in SETTINGS.values():
            peer, _ = run(["pngquant", *arguments, "-"], path.read_bytes())
            shrunk = vividq.shrink(pixels, quality=score(pixels, vividq.load(peer)))
            ours.append((len(shrunk.data), butteraugli(path, shrunk.data, tmp_path)))
            theirs.append((len(peer), butteraugli(path, peer, tmp_path)))
    size, distance = np.sum(ours, axis=0) / np.sum(theirs, axis=0)
    check("Kodak and scikit-image: bytes / pngquant 2's", size, at_most=0.62)
    check("Kodak and scikit-image: Butteraugli / pngquant 2's", distance, at_most=1.05)


def test_what_more_search_buys(shared_data, check, monkeypatch):
    def total(effort):
        some = list(cases(shared_data, "photos"))[::7]
        found = [timed_shrink(path, quality=peer["ssimulacra2"], effort=effort) for path, _, peer in some]
        return np.sum([(len(shrunk.data), seconds) for shrunk, seconds in found], axis=0)

    def without_moves(*arguments, **options):
        plan = plan_for(*arguments, **options)
        return plan._replace(
            stages=[stage._replace(schedule=NO_MOVES) for stage in plan.stages], polish=NO_MOVES
        )

    normal, best = total("normal"), total("best")
    check(
        f"best: bytes / normal's, in {best[1] / normal[1]:.1f} times as long", best[0] / normal[0], at_most=1
    )
    monkeypatch.setattr(palettes, "plan_for", without_moves)
    check(
        "best: bytes with an annealed first palette / with plain descent",
        best[0] / total("best")[0],
        at_most=1.02,
    )


def pan(folder):
    photograph, rng = vividq.load(folder / "photos" / "dog.png"), np.random.default_rng(0)
    views = [photograph[150:390, 4 * n : 4 * n + 320] for n in range(16)]
    return [(view + rng.normal(0, 1.5, view.shape)).round().clip(0, 255).astype(np.uint8) for view in views]


def recording(folder):
    """A line is typed and the page scrolls, while a pointer moves across."""
    screenshot, frames = vividq.load(folder / "screens" / "imac_dark.png"), []
    for n in range(30):
        top = 20 * np.clip(n - 12, 0, 6)
        frames.append(frame := screenshot[top : top + 400, :640].copy())
        if n < 12:
            frame[200:230, 20 + 12 * n :] = screenshot[0, 0]
        for row in range(16):
            frame[50 + 9 * n + row, 40 + 15 * n :][: 1 + 2 * row // 3] = 255
    return frames


@pytest.mark.parametrize("film", [pan, recording])
def test_animations(shared_data, check, film):
    frames = film(shared_data / "gb82")
    source = "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s {1}x{0} -r 10 -i -".format(*frames[0].shape)
    command = f"{source} -vf split[a][b];[a]palettegen[p];[b][p]paletteuse -f gif -"
    peer, _ = run(["gifsicle", "-O3", "--lossy=60"], run(command.split(), np.array(frames).tobytes())[0])

    def mean_score(data):
        return np.mean([score(*pair) for pair in zip(frames, decode_clip("", data).frames, strict=True)])

    quality = mean_score(peer)
    data = vividq.shrink(Clip(frames, Timing([100] * len(frames), 0)), quality=quality, format="gif").data
    check(
        f"{film.__name__}: bytes / ffmpeg and gifsicle's, at {quality:.1f}",
        len(data) / len(peer),
        at_most=0.85,
    )
    check(f"{film.__name__}: mean score over theirs", mean_score(data) - quality, at_least=0)


def test_24_megapixels(shared_data, check):
    script = f"""
import pathlib, resource, time, numpy as np, vividq
tile = vividq.load({str(shared_data / "gb82" / "photos" / "baby.png")!r})
vividq.shrink(tile)
for height, width in (1000, 1500), (4000, 6000):
    picture = np.pad(tile, [(0, height - 576), (0, width - 576), (0, 0)], "symmetric")
    started = time.process_time()
    assert vividq.shrink(picture).colors
    print((time.process_time() - started) / height / width * 1e6)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""
    output = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True).stdout
    small, large, gigabytes = map(float, output.split())
    check("24 megapixels: peak GB", gigabytes, at_most=2)
    check(f"24 megapixels: CPU seconds for each ({large:.1f}) / those at 1.5", large / small, at_most=1.5)
