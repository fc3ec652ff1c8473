"""GIFs beside gifski's, and beside those of ffmpeg with gifsicle. Scores are means over frames."""

import io
import shutil
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageSequence

import vividq
from tests.benchmarks.test_shrink import run, score
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import Timing
from vividq.objective.perception.meter import Meter, packed_rgba

WIDTH, FPS = 480, 10
COMMAND = [sys.executable, "-m", "vividq", "shrink"]


def mean_score(frames, data):
    """A frame of a GIF may stand for several that are alike."""
    images = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    shown = [
        each
        for image in images
        for each in [np.array(image.convert("RGB"))] * round(image.info["duration"] * FPS / 1000)
    ]
    assert abs(len(shown) - len(frames)) <= 1
    return np.mean([score(*pair) for pair in zip(frames, shown, strict=False)])


@pytest.mark.skipif(not shutil.which("gifski"), reason="needs gifski: npm install -g gifski")
@pytest.mark.parametrize(
    ("name", "most_bytes", "most_time"), [("bunny.mp4", 0.62, 0.7), ("menu.webm", 0.32, 1)]
)
def test_beside_gifski(shared_data, check, tmp_path, name, most_bytes, most_time):
    video, ours, theirs = shared_data / "videos" / name, tmp_path / "ours.gif", tmp_path / "theirs.gif"
    frames = vividq.load_clip(video, width=WIDTH, fps=FPS).frames
    for n, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"{n:04}.png")
    peer_seconds = run(["gifski", "-r", str(FPS), "-o", theirs, *sorted(tmp_path.glob("*.png"))])[1]
    quality = mean_score(frames, theirs.read_bytes())
    seconds = run([*COMMAND, video, "-o", ours, f"--width={WIDTH}", f"--fps={FPS}", f"--quality={quality}"])[
        1
    ]
    check(
        f"{name}: bytes / gifski's, at {quality:.1f}",
        ours.stat().st_size / theirs.stat().st_size,
        at_most=most_bytes,
    )
    check(f"{name}: CPU time of the whole command / gifski's", seconds / peer_seconds, at_most=most_time)
    check(f"{name}: mean score over gifski's", mean_score(frames, ours.read_bytes()) - quality, at_least=0)


def timed_command(*arguments):
    """Return the CPU time and the wall time."""
    started = time.perf_counter()
    return run([*COMMAND, "--force", *arguments])[1], time.perf_counter() - started


def test_the_default(shared_data, check, tmp_path):
    cpu, wall = timed_command(shared_data / "videos" / "bunny.mp4", "-o", out := tmp_path / "a.gif")
    check("bunny.mp4 at the defaults: seconds", wall, at_most=9, goal=7.5)
    check("bunny.mp4 at the defaults: cores in use", cpu / wall, at_least=1.4)
    check("bunny.mp4 at the defaults: MB", out.stat().st_size / 1e6, at_most=8.9)


@pytest.mark.parametrize(
    ("name", "options", "widths"),
    [
        ("bunny.mp4", ["--max-bytes=500k"], [200, 240, 280]),
        ("menu.webm", ["--max-bytes=150k", "--fps=10"], [200, 280]),
    ],
)
def test_the_size_for_a_limit(shared_data, check, tmp_path, name, options, widths):
    video, out = shared_data / "videos" / name, tmp_path / "a.gif"
    frames = vividq.load_clip(video, fps=10 if len(options) > 1 else None).frames[::4]

    def enlarged(*more):
        seconds = timed_command(video, "-o", out, *options, *more)[0]
        shown = [Image.fromarray(frame) for frame in vividq.load_clip(out).frames[::4]]
        large = (np.array(image.resize(frames[0].shape[1::-1], Image.Resampling.LANCZOS)) for image in shown)
        scores = [Meter(packed_rgba(a)).score(packed_rgba(b)) for a, b in zip(frames, large, strict=True)]
        return np.mean(scores), seconds, shown[0].width

    quality, seconds, width = enlarged()
    grid = [enlarged(f"--width={each}") for each in (width, *widths)]
    check(f"{name} at width {width}: enlarged score under a grid's best", max(grid)[0] - quality, at_most=3)
    check(f"{name}: CPU time / that of a run at that width", seconds / grid[0][1], at_most=2)


def test_ten_times_the_frames(shared_data, check):
    script = f"""
import re, sys, time, numpy as np, vividq
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import FrameStore, Timing
photograph, count = vividq.load({str(shared_data / "gb82" / "photos" / "dog.png")!r}), int(sys.argv[1])
frames = FrameStore(np.roll(photograph[150:390], 3 * n, axis=1)[:, :320].copy() for n in range(count))
started = time.process_time()
vividq.shrink(Clip(frames, Timing([100] * count, 0)), quality=70, format="gif")
print(time.process_time() - started, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    short, long = (
        np.array(run([sys.executable, "-c", script, count])[0].split(), float) for count in ("24", "240")
    )
    check("240 frames: CPU time / that of 24", long[0] / short[0], at_most=11)
    check("240 frames: peak memory / that of 24", long[1] / short[1], at_most=1.3)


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


@pytest.mark.skipif(not all(map(shutil.which, ["ffmpeg", "gifsicle"])), reason="needs ffmpeg and gifsicle")
@pytest.mark.parametrize(("film", "most"), [(pan, 0.85), (recording, 0.88)])
def test_animations(shared_data, check, film, most):
    frames = film(shared_data / "gb82")
    source = "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s {1}x{0} -r 10 -i -".format(*frames[0].shape)
    command = f"{source} -vf split[a][b];[a]palettegen[p];[b][p]paletteuse -f gif -"
    peer, _ = run(["gifsicle", "-O3", "--lossy=60"], run(command.split(), np.array(frames).tobytes())[0])

    quality = mean_score(frames, peer)
    data = vividq.shrink(Clip(frames, Timing([100] * len(frames), 0)), quality=quality, format="gif").data
    check(
        f"{film.__name__}: bytes / ffmpeg and gifsicle's, at {quality:.1f}",
        len(data) / len(peer),
        at_most=most,
        goal=0.85,
    )
    check(f"{film.__name__}: mean score over theirs", mean_score(frames, data) - quality, at_least=0)
