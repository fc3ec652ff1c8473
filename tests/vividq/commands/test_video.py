"""Videos in, as a browser shows and plays them. PyAV's encoders make the inputs."""

import io
import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vividq
from tests import videos
from tests.files import PHOTO, frames_in, saved
from vividq.io_utils import marks
from vividq.io_utils.formats.catalog import FORMATS
from vividq.io_utils.inputs import sample_folder
from vividq.io_utils.pictures import frames as frame_stores
from vividq.io_utils.pictures.frames import Timing, resampled
from vividq.io_utils.pictures.indexed import Indexed

av = pytest.importorskip("av")
pytestmark = pytest.mark.usefixtures("photos")

BRICK = np.array([200, 80, 60])
PAN = [np.roll(PHOTO, n, 1) for n in range(30)]


def write(name, frames=PAN, codec="mpeg4", **options):
    return videos.write(name, frames, codec, **options)


@pytest.mark.parametrize(
    ("job", "name", "codec", "out"),
    [
        ("shrink", "a.mp4", "mpeg4", "o.gif"),
        ("shrink", "a.webm", "libvpx", "o.webp"),
        ("quantize", "a.mov", "mpeg4", "o.png"),
        ("remap -p websafe", "a.mkv", "ffv1", "o.gif"),
    ],
)
def test_a_video_becomes_an_animation(command, job, name, codec, out):
    run = command(*job.split(), write(name, codec=codec), "-o", out, "--json")
    clip, (entry,) = vividq.load_clip(out), json.loads(run.out)["images"]
    assert (entry["input"], entry["input_bytes"]) == (name, Path(name).stat().st_size)
    assert f"Took 15 frames of 80×64 from {name}" in run.err
    assert (sum(clip.timing.durations), clip.timing.plays) == (pytest.approx(1000, abs=10), 0)
    assert np.abs(np.subtract(clip.frames, PAN[::2], dtype=int)).mean() < (15 if "remap" in job else 5)


def test_options_act_while_decoding(command):
    options = ["--start", "0.2", "--end", "0:00.8", "--fps", "10", "--crop", "40x60+8+2", "--width", "20"]
    assert command("quantize", write("a.mp4"), "-o", "out", *options).status == 0
    clip = vividq.load_clip("out/a.gif")
    wanted = [vividq.load_clip(frame[2:62, 8:48], width=20).frames[0] for frame in PAN[6:24:3]]
    assert clip.timing.durations == [100] * 6
    assert np.abs(np.subtract(clip.frames, wanted, dtype=int)).mean() < 4


def test_a_large_video_is_made_to_suit_a_page():
    assert vividq.load_clip(write("a.mp4", [np.zeros((1000, 500, 3), np.uint8)] * 4)).frames[0].shape == (
        800,
        400,
        3,
    )


@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (5, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
@pytest.mark.parametrize(("extent", "black", "white", "span"), [(1, 16, 235, 224), (2, 0, 255, 255)])
def test_the_colour_matrix_and_range_are_followed(matrix, red, blue, extent, black, white, span):
    luma = BRICK @ (red, 1 - red - blue, blue) / 255
    chroma = (BRICK[[2, 0]] / 255 - luma) / (2 - 2 * np.array([blue, red]))
    planes = np.rint([black + luma * (white - black), *(128 + span * chroma)]).astype(np.uint8)
    frames = [np.tile(planes[:, None, None], (1, 16, 16))] * 4
    write("a.mkv", frames, "ffv1", form="yuv444p", pix_fmt="yuv444p", colorspace=matrix, color_range=extent)
    assert vividq.load_clip("a.mkv").frames[0][8, 8] == pytest.approx(BRICK, abs=2)


@pytest.mark.parametrize(
    ("corner", "shown"),
    [
        ((0, 1, -1, 0), partial(np.rot90, k=-1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda p: p[::-1, ::-1]),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_a_turned_video_is_upright(corner, shown):
    def matrix(a, b, c, d):
        return (np.array([a, b, 0, c, d, 0, 0, 0, 2**14]) * 2**16).astype(">i4").tobytes()

    head, _, tail = Path(write("a.mp4")).read_bytes().rpartition(matrix(1, 0, 0, 1))
    assert (
        np.abs(vividq.load_clip(head + matrix(*corner) + tail).frames[0] - shown(PHOTO).astype(int)).mean()
        < 4
    )


def test_pixels_that_are_not_square_become_so():
    assert vividq.load_clip(write("a.mp4", sample_aspect_ratio=Fraction(3, 2))).frames[0].shape == (
        64,
        120,
        3,
    )


def test_a_recorders_pauses_keep_their_length():
    clip = vividq.load_clip(write("a.mkv", PAN[:5], "ffv1", times=[0, 500, 2530, 3000, 3400]))
    assert clip.timing.durations[:4] == pytest.approx([500, 2030, 470, 400])


@given(gaps=st.lists(st.integers(1, 400), min_size=1, max_size=40), fps=st.integers(1, 60))
def test_resampling_keeps_the_length_and_shows_each_frame_at_about_its_time(gaps, fps):
    ends = np.cumsum([0, *gaps]) / 1000
    numbers, durations = zip(
        *resampled(zip(ends, ends[1:], range(99), strict=False), 0, np.inf, fps), strict=True
    )
    assert sum(durations) == pytest.approx(sum(gaps))
    assert (min(durations) > 0, len(numbers) <= ends[-1] * fps + 2) == (True, True)
    assert np.cumsum([0, *durations[:-1]]) / 1000 == pytest.approx(ends[list(numbers)], abs=1 / fps)


def cut(name):
    return Path(name).read_bytes()[: Path(name).stat().st_size * 2 // 3]


def sound():
    with av.open("sound.mp4", "w") as file:
        stream, frame = (
            file.add_stream("aac", rate=8000),
            av.AudioFrame.from_ndarray(np.zeros((1, 999), np.int16), layout="mono"),
        )
        frame.sample_rate = 8000
        file.mux([*stream.encode(frame), *stream.encode()])
    return Path("sound.mp4").read_bytes()


BAD = {
    "truncated mp4": (lambda: cut(write("a.mp4")), "truncated"),
    "truncated mp4 that starts with its index": (
        lambda: cut(write("a.mp4", options={"movflags": "faststart"})),
        "truncated",
    ),
    "truncated mkv": (lambda: cut(write("a.mkv")), "truncated"),
    "truncated live recording": (lambda: cut(write("a.mkv", options={"live": "1"})), "truncated"),
    "sound": (sound, "no picture"),
    "a playlist": (lambda: b"ffconcat version 1.0\nfile " + write("a.mp4").encode(), "not an MP4"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_video_gets_one_sentence(command, case):
    Path("bad.mp4").write_bytes(BAD[case][0]())
    run = command("shrink", "bad.mp4", "-o", "o.gif")
    (line,) = run.err.splitlines()
    assert (run.status, BAD[case][1] in line, Path("o.gif").exists()) == (1, True, False)


def test_the_missing_extra_is_named(command, monkeypatch):
    write("a.mp4")
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "vividq.io_utils.formats.video", raising=False)
    assert "pip install av" in command("shrink", "a.mp4", "-o", "o.gif").err


def test_a_video_is_not_taken_from_a_folder_or_replaced(command):
    before = Path(write("photos/c.mp4")).read_bytes()
    assert "2 of 2" in command("quantize", "photos", "-o", "out").err
    assert command("shrink", "photos/c.mp4", "--in-place").status == 0
    assert Path("photos/c.mp4").read_bytes() == before


def test_a_size_is_met(command):
    assert command("shrink", write("a.mp4"), "-o", "o.gif", "--max-bytes", "9k").status == 0
    assert 7000 < Path("o.gif").stat().st_size <= 9000


def test_a_gif_gets_local_tables_for_more_than_256_colours():
    palette = np.random.default_rng(0).integers(256, size=(700, 3), dtype=np.uint8)
    frames = [np.arange(400, dtype=np.uint16).reshape(20, 20) % 255 + first for first in (0, 200, 445, 0)]
    frames[2][5:] = frames[1][5:]
    content = FORMATS["gif"].encode(Indexed(palette, frames, Timing([50] * 4, 0), local_tables=True))
    assert np.array_equal(frames_in(content, "RGB"), palette[np.array(frames)])


@pytest.mark.parametrize("job", [vividq.quantize, partial(vividq.remap, palette="pico8", fit=True)])
def test_frames_beyond_a_few_leave_memory(monkeypatch, job):
    monkeypatch.setattr("vividq.api.shared.pool.MAX_PIXELS", 10**4)
    content, results, peaks = saved([np.roll(PHOTO, n, 1) for n in range(79)], duration=50), [], []
    for limit in (10**9, 10**9, 10**4):
        monkeypatch.setattr(frame_stores, "MEMORY_BYTES", limit)
        tracemalloc.start()
        result = job(content)
        peaks.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        results.append(result.to_bytes("gif"))
    assert results[1] == results[2]
    assert peaks[2] < peaks[1] / 4


def test_a_gif_that_is_larger_than_its_video_reports_no_negative_saving(command):
    run = command("shrink", write("a.mp4"), "-o", "o.gif")
    assert f"{Path('o.gif').stat().st_size / Path('a.mp4').stat().st_size:.1f} times as much." in run.out
    assert " 0% " in run.out


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_decoding_leaves_no_threads_that_would_hang_a_forked_process():
    script = f"""
import gc, os, av, numpy, vividq
gc.disable()
before = os.listdir("/proc/self/task")
vividq.load_clip({write("a.mkv", codec="ffv1")!r}, width=40)
assert os.listdir("/proc/self/task") == before
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("alpha", [None, 0])
def test_a_gifs_mark_is_what_decoding_it_would_give(alpha):
    frames = np.array(PAN[:4]) if alpha is None else np.insert(PAN[:4], 3, 255, axis=3)
    frames[1:3, :9, :, 3:] = 0
    shrunk = vividq.shrink(vividq.animation(frames, 10), format="gif", quality=50, threads=2)
    assert marks.marked(shrunk.data, 50) == (shrunk.data, shrunk.colors)


def test_a_long_gif_is_in_memory_only_once():
    rng = np.random.default_rng(0)
    labels = list(rng.integers(200, size=(400, 64, 128), dtype=np.uint16))
    picture = Indexed(rng.integers(256, size=(200, 3), dtype=np.uint8), labels, Timing([50] * 400, 0))
    plain = FORMATS["gif"].encode(picture)
    tracemalloc.start()
    content, _ = marks.marked_gif(io.BytesIO(FORMATS["gif"].encode(replace(picture, threads=2))), picture, 80)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (content.startswith(plain[:-1]), peak < 1.7 * len(content)) == (True, True)


FILM = [np.roll(vividq.load(sample_folder() / "marbles.jpg")[100:260, 100:340], 3 * n, 1) for n in range(30)]


def shown(path):
    clip = vividq.load_clip(path)
    return clip.frames[0].shape[1], len(clip.frames)


def test_a_limit_picks_the_size_and_says_so(command):
    run = command("shrink", write("a.mp4", FILM), "-o", "o.gif", "--max-bytes", "100k", "--json")
    (width, count), (entry,) = shown("o.gif"), json.loads(run.out)["images"]
    assert (120 < width < 230, count, f"Chose {width}×" in run.err) == (True, 15, True)
    assert (entry["quality"] > 65, 85_000 < entry["output_bytes"] <= 100_000) == (True, True)


def test_a_tiny_picture_gets_fewer_frames_unless_the_rate_was_given():
    write("a.mp4", FILM)
    free, given = (vividq.shrink(vividq.load_clip("a.mp4", fps=fps), max_bytes=15_000) for fps in (None, 15))
    assert (shown(free.data)[1] < shown(given.data)[1] == 15, shown(free.data) > shown(given.data)) == (
        True,
        True,
    )
    assert sum(vividq.load_clip(free.data).timing.durations) == pytest.approx(1000, abs=10)


def test_a_given_size_is_kept_and_a_poor_result_says_what_would_help(command):
    run = command("shrink", write("a.mp4", FILM[:8]), "-o", "o.gif", "--max-bytes", "6k", "--width", 200)
    assert (run.status, shown("o.gif"), "a smaller --width" in run.err) == (0, (200, 4), True)


def test_joined_frames_are_resized_with_their_mask_but_an_animations_file_is_not():
    clip = vividq.animation(FILM[:4], 10)
    assert shown(vividq.shrink(clip, format="gif", max_bytes=9000, mask=np.ones((160, 240))).data)[0] < 200
    Path("a.gif").write_bytes(vividq.quantize(clip).to_bytes("gif"))
    assert shown(vividq.shrink("a.gif", max_bytes=9000).data) == (240, 4)
    with pytest.raises(ValueError, match="too little of it would be left"):
        vividq.shrink("a.gif", max_bytes=9000, replacing=True)
    assert shown(vividq.shrink("a.gif", max_bytes=30_000, replacing=True).data) == (240, 4)


@pytest.mark.parametrize("options", ["100", "300 --width 240", "400 --width 240"])
def test_a_limit_that_nothing_meets_is_refused_without_a_search(command, monkeypatch, options):
    monkeypatch.delattr("vividq.heuristics.shrinking.search.Search.run")
    run = command("shrink", write("a.mp4", FILM), "-o", "o.gif", "--max-bytes", *options.split())
    assert (run.status, "nothing fits" in run.err, Path("o.gif").exists()) == (1, True, False)


def test_only_a_quality_that_was_asked_for_is_reported_as_missed():
    clip = vividq.animation([frame[:80, :120] for frame in FILM[:3]], 10)
    default, asked = (vividq.shrink(clip, format="gif", colors=40, quality=q) for q in (None, 80))
    assert (50 < default.quality < 80, default.note, "would work" in asked.note) == (True, "", True)
    assert "more colours" in vividq.shrink(clip, format="gif", colors=4).note


def test_a_limit_is_met_where_a_logo_stays_through_cuts():
    frames = [np.roll(FILM[n][::2, ::2], n // 6, 2) for n in range(18)]
    for frame in frames:
        frame[:30, :60] = FILM[0][100:130, :60]
    assert len(vividq.shrink(vividq.animation(frames, 10), format="gif", max_bytes=40_000).data) <= 40_000


def test_one_frame_of_a_video_is_resized_too():
    shrunk = vividq.shrink(vividq.load_clip(write("a.mp4", FILM[:4]), end=0.03), max_bytes=4000)
    assert (shown(shrunk.data)[0] < 200, shrunk.quality > 50) == (True, True)
