"""Tiled palettes beside rilden/tiledpalettequant, at commit e7658c2.

If VIVIDQ_RILDEN names its worker.js, Node runs that. Otherwise its stored figures stand in for it.
"""

import json
import os
import subprocess

import numpy as np
import pytest

from tests.benchmarks.tile_pictures import OTHERS, TARGETS, geometric_mean, ours, picture
from tests.tile_art import LIMITS

# The limits for each target: the figures in docs/tiles.md, and what another seed may add to them.
ERRORS = {"fast": (0.98, 0.95, 0.975), "normal": (0.885, 0.895, 0.95), "best": (0.86, 0.88, 0.94)}
TIMES = {"fast": 0.01, "normal": 0.1, "best": 1}
RILDEN_NOISE = 0.015  # It has no seed, and its mean error differs by up to this much from run to run.
# It gets its page's defaults, without dithering, and prints the CPU seconds and the pixels.
RUN_WORKER = """
const fs = require("fs"), job = JSON.parse(fs.readFileSync(0, "utf8"));
let pixels;
Object.assign(globalThis, { onmessage: null, postMessage: (m) => { pixels = m.imageData?.data ?? pixels; } });
console.log = () => {};
require("vm").runInThisContext(fs.readFileSync(process.env.VIVIDQ_RILDEN, "utf8"));
job.imageData.data = Uint8ClampedArray.from(job.imageData.data);
const started = process.cpuUsage();
onmessage({ data: job });
process.stdout.write(JSON.stringify([process.cpuUsage(started).user / 1e6, Array.from(pixels)]));
"""


def rilden(image, target):
    (palettes, colors, bits), (height, width, _) = LIMITS[target], image.shape
    options = {"tileWidth": 8, "tileHeight": 8, "numPalettes": palettes, "colorsPerPalette": colors}
    options |= {
        "bitsPerChannel": bits,
        "fractionOfPixels": 0.1,
        "dither": 0,
        "ditherWeight": 0.5,
        "ditherPattern": 0,
    }
    options |= {"colorZeroBehaviour": int(target != "gbc"), "colorZeroValue": [0, 0, 0]}
    data = np.dstack([image, np.full((height, width), 255)]).ravel().tolist()
    job = {"imageData": {"width": width, "height": height, "data": data}, "quantizationOptions": options}
    run = subprocess.run(
        ["node", "-e", RUN_WORKER], input=json.dumps(job), capture_output=True, text=True, check=True
    )
    seconds, pixels = json.loads(run.stdout)
    return np.mean((np.reshape(pixels, (height, width, 4))[..., :3] - image) ** 2), seconds


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("tuned_on", [True, False], ids=["usual", "others"])
def test_error_and_time_against_rilden(shared_data, check, target, tuned_on):
    stored, is_there = json.loads((shared_data / "tiles.json").read_text()), "VIVIDQ_RILDEN" in os.environ
    if not (tuned_on or is_there):
        pytest.skip("these pictures have no stored figures, so VIVIDQ_RILDEN must name Rilden's worker.js")
    images = {name: picture(shared_data / name, target) for name in (stored if tuned_on else OTHERS)}
    peer = [
        rilden(image, target) if is_there else stored[name][target]["rilden"]
        for name, image in images.items()
    ]
    ours(next(iter(images.values())), target, effort="fast")
    for effort, errors in ERRORS.items():
        turns = range(5 if effort == "fast" else 1)  # A few milliseconds are easily disturbed.
        runs = [min(ours(image, target, effort=effort) for _ in turns) for image in images.values()]
        error, seconds = geometric_mean(np.divide(runs, peer))
        name = f"tiles, {target}, {effort}{'' if tuned_on else ', other pictures'}"
        check(
            f"{name}: MSE / Rilden's",
            error,
            errors[TARGETS.index(target)] + RILDEN_NOISE * is_there if tuned_on else 1.0,
        )
        check(f"{name}: CPU time / Rilden's", seconds, TIMES[effort])


@pytest.mark.parametrize("target", TARGETS)
def test_ten_times_the_tiles(shared_data, check, target):
    """The larger picture is over the console's limit, so its time includes merging."""
    paths = [shared_data / name for name in OTHERS[:3]]
    ours(picture(paths[0], target), target, effort="fast", max_tiles=99)
    ratios = [
        ours(picture(path, target, (2.5, 4)), target)[1] / ours(picture(path, target), target)[1]
        for path in paths
    ]
    check(f"tiles, {target}: CPU time of ten times the tiles", geometric_mean(ratios), 12)
