"""`shrink` beside pngquant and oxipng. Scores are our own SSIMULACRA 2."""

import json
import resource
import shutil
import subprocess
import sys
import time
from functools import cache

import numpy as np
import oxipng
import pytest
from PIL import Image

import vividq
from tests.files import frames_in, saved
from tests.heuristics.shrinking.damage import speck, stain
from tests.reference import ROOT
from vividq.objective.perception.meter import Meter, packed_rgba

SETTINGS = {"default": [], "quality 0-80": ["--quality", "0-80"]}
NEEDED = ("pngquant", "butteraugli_main")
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
    return Meter(packed_rgba(original)).score(packed_rgba(picture))


def rgba(content):
    return frames_in(content)[0]


def pngquant_and_oxipng(content, arguments):
    """Return their file and their CPU time."""
    quantized, seconds = run(["pngquant", *arguments, "-"], content)
    started = time.process_time()
    return oxipng.optimize_from_memory(quantized, level=2), seconds + time.process_time() - started


def butteraugli(path, data, folder):
    (folder / "result.png").write_bytes(data)
    return float(run(["butteraugli_main", path, folder / "result.png", "--pnorm", "3"])[0].split()[-1])


def cases(shared_data, kind):
    """Yield each picture's path, with each setting's arguments and pngquant 3's figures."""
    for name, figures in json.loads((shared_data / "gb82" / "pngquant.json").read_text()).items():
        for setting in SETTINGS if name.startswith(kind) else ():
            yield shared_data / "gb82" / name, SETTINGS[setting], figures[setting]


@cache
def compare(path, stored):
    """Return a row for each setting, and one for our default: our figures, and then the peers'.

    Metadata is left out on both sides. pngquant 3's files are used if they are `stored`.
    """
    pixels = rgba(path.read_bytes())
    content, same_score = saved(pixels if pixels[..., 3].min() < 255 else pixels[..., :3]), []
    for setting, arguments in SETTINGS.items():
        peer, peer_seconds = pngquant_and_oxipng(content, arguments)
        if stored:
            peer = (stored / setting.split()[-1] / path.parent.name / path.name).read_bytes()
        shrunk, seconds = timed_shrink(content, quality=score(pixels, rgba(peer)))
        same_score.append([(len(shrunk.data), seconds), (len(peer), peer_seconds)])
    shrunk, seconds = timed_shrink(content)
    files = (shrunk.data, seconds), (peer, peer_seconds)
    return same_score, [
        (len(data), stain(pixels, rgba(data)), speck(pixels, rgba(data)), seconds) for data, seconds in files
    ]


@pytest.mark.parametrize(
    ("folder", "most_bytes", "most_by_default", "most_time", "goals"),
    [
        ("published/screens", 0.78, 0.67, 1.3, (0.7, 1)),
        ("published/art", 0.49, 0.67, 1.85, (None, None)),
        ("published/sprites", 0.59, 0.58, 1.4, (None, None)),
        ("gb82/screens", 0.81, 0.85, 1.2, (None, 1)),
    ],
)
def test_pictures_that_people_publish(
    shared_data, check, folder, most_bytes, most_by_default, most_time, goals
):
    stored = shared_data / "published_pngquant" if folder.startswith("published") else None
    found = [compare(path, stored) for path in sorted((shared_data / folder).glob("*.png"))]
    same_score, by_default = np.concatenate([rows for rows, _ in found]), np.array([row for _, row in found])
    size, seconds = np.divide(*same_score.sum(axis=0))
    check(
        f"{folder}: bytes / the peers', at their score (CPU time {seconds:.2f})",
        size,
        most_bytes,
        goal=goals[0],
    )
    check(f"{folder}: the same, for the worst picture", np.divide(*same_score[..., 0].T).max(), at_most=1.05)
    size, stains, _, seconds = np.divide(*by_default.sum(axis=0))
    check(f"{folder}, by default: bytes / those at 0-80 (stains {stains:.2f})", size, most_by_default)
    check(f"{folder}, by default: CPU time / that at 0-80", seconds, most_time, goal=goals[1])
    check(f"{folder}, by default: the worst speck, in L*", by_default[:, 0, 2].max(), at_most=12)


def test_stains_on_screenshots_and_sprites(shared_data, check):
    paths = sorted((shared_data / "published").glob("s*/*.png"))
    ours, theirs = np.sum([compare(path, shared_data / "published_pngquant")[1] for path in paths], axis=0)
    check("screenshots and sprites, by default: stains / those at 0-80", ours[1] / theirs[1], at_most=1)


def test_photographs(shared_data, check, tmp_path):
    ours, fast, theirs, over = [], [], [], []
    for path, arguments, peer in cases(shared_data, "photos"):
        content, quality = path.read_bytes(), peer["ssimulacra2"]
        theirs.append((peer["bytes"], run(["pngquant", *arguments, "-"], content)[1], peer["butteraugli"]))
        shrunk, seconds = timed_shrink(content, quality=quality)
        ours.append((len(shrunk.data), seconds, butteraugli(path, shrunk.data, tmp_path)))
        over.append(shrunk.quality - quality)
        shrunk, seconds = timed_shrink(content, quality=quality, effort="fast")
        fast.append((len(shrunk.data), seconds, 0))
    size, seconds, distance = np.sum(ours, axis=0) / np.sum(theirs, axis=0)
    check("photos: bytes / pngquant 3's", size, at_most=0.59)
    check("photos: Butteraugli / pngquant 3's", distance, at_most=0.755)
    check("photos: CPU time / pngquant 2's", seconds, at_most=2, goal=1.7)
    check(f"photos: least score over the floor (mean {np.mean(over):.2f})", min(over), at_least=0)
    size, seconds, _ = np.sum(fast, axis=0) / np.sum(theirs, axis=0)
    check("photos, fast: bytes / pngquant 3's", size, at_most=0.8)
    check("photos, fast: CPU time / pngquant 2's", seconds, at_most=1)


def test_a_floor_out_of_reach(shared_data, check):
    picture = np.hstack(
        [vividq.load(path) for path in sorted((shared_data / "gb82/photos").glob("*.png"))[::2]]
    )
    picture = np.vstack([picture, picture[::-1, ::-1]])
    missed, seconds = timed_shrink(picture, quality=82)
    named, usual = timed_shrink(picture, quality=int(missed.note.split("-q ")[1].split()[0]))
    check("a floor out of reach: CPU time / that of the one it names", seconds / usual, at_most=1.5)
    check("a floor out of reach: colours at the one it names", named.colors or np.inf, at_most=256)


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
    check("Kodak and scikit-image: bytes / pngquant 2's", size, at_most=0.5)
    check("Kodak and scikit-image: Butteraugli / pngquant 2's", distance, at_most=0.8)


def test_what_more_search_buys(shared_data, check):
    def total(effort):
        some = list(cases(shared_data, "photos"))[::7]
        found = [timed_shrink(path, quality=peer["ssimulacra2"], effort=effort) for path, _, peer in some]
        return np.sum([(len(shrunk.data), seconds) for shrunk, seconds in found], axis=0)

    normal, best = total("normal"), total("best")
    check(
        f"best: bytes / normal's, in {best[1] / normal[1]:.1f} times as long", best[0] / normal[0], at_most=1
    )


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
