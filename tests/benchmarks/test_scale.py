"""Large pictures, and the time that a whole command takes."""

import subprocess
import sys
import time

import numpy as np
from PIL import Image

import vividq

QUANTIZE = [sys.executable, "-m", "vividq", "quantize", "--force", "-k", "256"]
# The peak is read by a parent of its own, so that this process's other children do not count.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def enlarged(image, width, height):
    """Enlarge a picture and add a camera's grain, which gives it millions of colours."""
    grain = np.random.default_rng(0).integers(-6, 7, (height, width, 3), np.int16)
    return (np.array(Image.fromarray(image).resize((width, height))) + grain).clip(0, 255).astype(np.uint8)


def median_seconds(command):
    def once():
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started

    return np.median([once() for _ in range(5)])


def test_a_large_photograph(validation, tmp_path, check):
    small, large = (enlarged(validation["eval_image_2.jpg"], *size) for size in [(1897, 1265), (6000, 4000)])
    seconds = [vividq.quantize(image, 256, threads=1).seconds for image in (small, large)]
    check(f"24 megapixels ({seconds[1]:.1f} s) / 2.4 megapixels", seconds[1] / seconds[0], 12)
    Image.fromarray(large).save(tmp_path / "in.png", compress_level=1)
    peak = subprocess.check_output(
        [sys.executable, "-c", PEAK, *QUANTIZE, tmp_path / "in.png", "-o", tmp_path / "out.png"]
    )
    check("24 megapixels: the command's peak in MB", int(peak.split()[-1]) * 1024 / 1e6, 800)


def test_commands_start_quickly(validation, tmp_path, check):
    Image.fromarray(validation["eval_image_2.jpg"]).save(tmp_path / "in.png")
    check("vividq --help: seconds", median_seconds([sys.executable, "-m", "vividq", "--help"]), 0.3)
    check(
        "vividq quantize, 512×512: seconds",
        median_seconds([*QUANTIZE, tmp_path / "in.png", "-o", tmp_path / "out.png"]),
        1.5,
    )
