"""`shrink` on pictures that it was never tuned on, scored by the program of SSIMULACRA 2's authors.

untuned.tsv lists them: in each of some Debian 12 packages, the first by checksum that have over 256 colours
and a fitting size. ``python -m tests.benchmarks.test_untuned`` fetches them. Do not tune on them.
"""

import csv
import hashlib
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import vividq
from tests.benchmarks.test_shrink import SETTINGS, pngquant_and_oxipng, rgba, score, timed_shrink
from tests.files import saved
from tests.heuristics.shrinking.damage import speck, stain
from tests.reference import ROOT

FOLDER = ROOT / ".benchmarks" / "untuned"
ROWS = list(
    csv.DictReader(Path(__file__).with_name("untuned.tsv").read_text("utf-8").splitlines(), delimiter="\t")
)
pytestmark = pytest.mark.skipif(
    not (shutil.which("ssimulacra2") and shutil.which("pngquant") and FOLDER.is_dir()),
    reason="needs pngquant, ssimulacra2 from cloudinary/ssimulacra2, and the pictures; see the docstring",
)


def authors_score(folder, data):
    (folder / "result.png").write_bytes(data)
    return float(subprocess.check_output(["ssimulacra2", folder / "original.png", folder / "result.png"]))


def size_at(content, quality, wanted, folder):
    """Raise the floor until the authors' program scores a result no lower, and return its bytes."""
    while True:
        shrunk = vividq.shrink(content, quality=min(quality, 100))
        if shrunk.quality == 100 or (short := wanted - authors_score(folder, shrunk.data)) <= 0:
            return len(shrunk.data)
        quality = shrunk.quality + max(short, (100 - quality) / 30)


def compare(row, folder):
    """Return pairs, ours first: bytes at each setting, and by default bytes, time, stain and speck."""
    file = (FOLDER / row["package"] / row["path"]).read_bytes()
    assert hashlib.sha256(file).hexdigest().startswith(row["sha256"])
    pixels = vividq.load(file)
    (folder / "original.png").write_bytes(content := saved(pixels))
    pixels, sizes = rgba(content), []
    for arguments in SETTINGS.values():
        peer, peer_seconds = pngquant_and_oxipng(content, arguments)
        sizes.append(
            (size_at(content, score(pixels, rgba(peer)), authors_score(folder, peer), folder), len(peer))
        )
    shrunk, seconds = timed_shrink(content)
    damage = [[measure(pixels, rgba(data)) for data in (shrunk.data, peer)] for measure in (stain, speck)]
    return [*sizes, (len(shrunk.data), len(peer)), (seconds, peer_seconds), *damage]


@pytest.mark.parametrize(
    ("kind", "most_bytes", "most_by_default", "most_time"),
    [("screenshot", 0.82, 0.69, 1.25), ("drawing", 0.4, 0.71, 2.1), ("sprite", 0.9, 0.72, 1.6)],
)
def test_untuned_pictures(check, tmp_path, kind, most_bytes, most_by_default, most_time):
    vividq.warm_up()
    figures = np.array([compare(row, tmp_path) for row in ROWS if row["kind"] == kind])
    name, ratios = f"{len(figures)} untuned {kind}s", np.divide(*figures.sum(axis=0).T)
    each = np.divide(*figures[:, :2].T)
    check(
        f"{name}: bytes at the peers' score (median {np.median(each):.2f}, worst {each.max():.2f})",
        np.divide(*figures[:, :2].sum(axis=(0, 1))),
        at_most=most_bytes,
    )
    check(
        f"{name}, by default: bytes / those at 0-80 (stains {ratios[4]:.2f})",
        ratios[2],
        at_most=most_by_default,
    )
    check(f"{name}, by default: CPU time / that at 0-80", ratios[3], at_most=most_time)
    check(
        f"{name}, by default: the worst speck (theirs {figures[:, 5, 1].max():.0f})",
        figures[:, 5, 0].max(),
        at_most=12,
    )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for package, version in {(row["package"], row["version"]) for row in ROWS}:
        subprocess.run(["apt-get", "download", f"{package}={version}"], cwd=FOLDER, check=True)
        subprocess.run(
            ["dpkg-deb", "-x", next(FOLDER.glob(f"{package}_*.deb")), FOLDER / package], check=True
        )
