"""A video's times and colours are a player's, in every container."""

import sys
from pathlib import Path

import numpy as np
import pytest

import vividq
from tests.videos import av, numbered, numbers_in, remuxed, write
from vividq.io_utils.formats.video import track
from vividq.io_utils.formats.video.tone_mapping import tone_mapped

FRAMES = [numbered(n) for n in range(60)]
BRICK = np.array([200, 80, 60])
OPEN_GOP = {"x264-params": "keyint=15:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
CONTAINERS = {
    "a.mp4": {"codec": "libx264", "encoder": OPEN_GOP},
    "a.mov": {"codec": "libx265", "encoder": {"x265-params": "log-level=none:keyint=15:b-adapt=0"}},
    "a.mkv": {"codec": "libx264", "encoder": {"x264-params": "keyint=15:intra-refresh=1"}},
    "a.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "reordered.avi": {"codec": "libx264", "encoder": OPEN_GOP},
    "divx.avi": {"codec": "mpeg4", "max_b_frames": 2},
    "a.y4m": {"codec": "wrapped_avframe"},
    "a.ts": {"codec": "libx264", "encoder": OPEN_GOP},
    "a.m2ts": {"codec": "mpeg2video", "max_b_frames": 2},
    "a.ogv": {"codec": "libvpx"},
    "a.flv": {"codec": "libx264", "encoder": OPEN_GOP},
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_each_frame_at_its_time_or_is_truncated(name):
    content = Path(write(name, FRAMES, **CONTAINERS[name])).read_bytes()
    clip = vividq.load_clip(content, fps=30)
    assert numbers_in(clip) == list(range(60))
    assert clip.timing.durations == pytest.approx([33.3] * 60, abs=1)
    for first in (1, 12, 14, 15, 26, 29, 31, 58):
        cut = vividq.load_clip(content, fps=30, start=first / 30, end=(first + 2) / 30)
        assert numbers_in(cut) == [first, first + 1]
    if not name.endswith(("ts", "y4m")):  # These have no end that something could follow.
        assert len(vividq.load_clip(content + b"Recorded by an app\n").frames) == 30
    with pytest.raises(ValueError, match="truncated"):
        vividq.load_clip(content[: len(content) * 2 // 3 | 1])
    with pytest.raises(ValueError, match="no frame from 9 s on"):
        vividq.load_clip(content, start=9)


def test_a_broadcast_may_start_and_end_anywhere_and_restart_its_clock():
    content = Path(write("a.ts", FRAMES, "libx264", encoder={"g": "15", "bf": "0"})).read_bytes()
    assert numbers_in(vividq.load_clip(content * 2, fps=30)) == [*range(60)] * 2
    assert numbers_in(vividq.load_clip(content * 2, start=2.5))[0] == 15
    tenth = len(content) // 1880 * 188
    numbers = numbers_in(vividq.load_clip(content[tenth:-tenth], fps=30))
    assert numbers[:30] == list(range(15, 45))


@pytest.mark.parametrize("fps", [None, 1, 7, 24])
def test_what_is_on_screen_before_a_pause_and_at_the_end_is_shown(fps):
    times = [0, 16, 33, 50, 2000, 2016, 2033, 2050, 2060, 5000, 5016, 5033]
    numbers = numbers_in(vividq.load_clip(write("a.webm", FRAMES[:12], "libvpx", times), fps=fps))
    assert ({3, 8} <= set(numbers), numbers[-1]) == (True, 11)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_times_count_from_the_start_of_the_sound_to_its_end(name):
    write(name, FRAMES, "libx264", [1000 + round(n * 1000 / 30) for n in range(60)], sound=4)
    with av.open(name) as file:  # Matroska puts the sound's priming before everything.
        late = float(file.streams.video[0].start_time * file.streams.video[0].time_base) - 1
    assert numbers_in(vividq.load_clip(name, start=2 + late))[0] == 30
    assert numbers_in(vividq.load_clip(name, end=0.5)) == [0]
    assert numbers_in(vividq.load_clip(name, start=3.7)) == [59]
    assert sum(vividq.load_clip(name).timing.durations) == pytest.approx(4000 + 1000 * late, abs=130)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv"])
def test_a_cut_within_a_pause_has_the_frame_on_screen(name):
    times = [round(n * 1000 / 30) + 5000 * (n >= 30) for n in range(60)]
    write(name, FRAMES, "libx264", times, encoder={"x264-params": "keyint=30:scenecut=0"})
    assert numbers_in(vividq.load_clip(name, start=2, end=4)) == [29]
    assert numbers_in(vividq.load_clip(name, start=5, end=6.1))[:2] == [29, 30]


def brick(red, blue, rows):
    """Frames of the colour in narrow range, by the matrix that has these weights."""
    luma = BRICK @ (red, 1 - red - blue, blue) / 255
    chroma = (BRICK[[2, 0]] / 255 - luma) / (2 - 2 * np.array([blue, red]))
    planes = np.rint([16 + 219 * luma, *(128 + 224 * chroma)]).astype(np.uint8)
    return [np.tile(planes[:, None, None], (1, rows, 32))] * 2


@pytest.mark.parametrize(
    ("codec", "rows", "is_bt709"),
    [("libx264", 32, False), ("libx264", 720, True), ("libvpx", 720, True), ("libvpx-vp9", 720, False)],
)
def test_an_untagged_video_has_the_matrix_that_chromium_gives_it(codec, rows, is_bt709):
    write("a.mkv", brick(*(0.2126, 0.0722) if is_bt709 else (0.299, 0.114), rows), codec, form="yuv444p")
    assert vividq.load_clip("a.mkv").frames[0][8, 8] == pytest.approx(BRICK, abs=3)


@pytest.mark.parametrize("codec", ["libx264", "libvpx", "libvpx-vp9"])
def test_tags_that_are_only_in_the_container_are_followed(codec):
    bare = write("bare.mkv", brick(0.2126, 0.0722, 32), codec, form="yuv444p")
    remuxed("a.mkv", [bare], colorspace=1, color_primaries=1, color_trc=1, color_range=1)
    assert vividq.load_clip("a.mkv").frames[0][8, 8] == pytest.approx(BRICK, abs=3)


@pytest.mark.parametrize(("shape", "side"), [((128, 64), 16), ((32, 64), 64), ((64, 256), 16)])
def test_a_change_of_size_keeps_proportions(shape, side):
    parts = [np.zeros((*each, 3), np.uint8) for each in ((64, 128), shape)]
    for part in parts:
        part[:32, :32] = 255
    remuxed("a.webm", [write(f"{n}.webm", [part] * 2, "libvpx") for n, part in enumerate(parts)])
    is_white = vividq.load_clip("a.webm").frames[-1][..., 1] > 128
    assert (is_white.shape, is_white.any(0).sum(), is_white.any(1).sum()) == ((64, 128), side, side)


def test_too_many_pixels_are_refused_before_decoding(monkeypatch):
    write("a.mkv", FRAMES, options={"live": "1"})
    monkeypatch.setenv("VIVIDQ_MAX_PIXELS", str(20 * 96 * 64))
    assert len(vividq.load_clip("a.mkv", fps=10).frames) == 20
    timed, decoded = track.Track._timed, []
    monkeypatch.setattr(track.Track, "_timed", lambda *given: (decoded.append(1) or t for t in timed(*given)))
    with pytest.raises(ValueError, match=r"over the limit.*--end"):
        vividq.load_clip("a.mkv")
    assert len(decoded) == 1


def test_an_old_pyav_is_named(monkeypatch):
    write("a.mp4", FRAMES[:2])
    monkeypatch.setattr(av, "__version__", "12.3.0")
    for name in [name for name in sys.modules if name.startswith("vividq.io_utils.formats.video")]:
        monkeypatch.delitem(sys.modules, name)
    floor = (Path(__file__).parents[3] / "setup.cfg").read_text("utf-8").split(" av>=")[1].split()[0]
    with pytest.raises(ValueError, match=rf"PyAV {floor} or later, and this is 12\.3\.0"):
        vividq.load_clip("a.mp4")


def hdr_signal(nits, transfer):
    """BT.2100's signal for the light of a display, in BT.709's primaries, by the formulas in its tables."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]  # BT.2087.
    nits = np.asarray(nits, float) @ np.transpose(to_bt2020)
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000)[..., None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_video_keeps_its_mid_tones(transfer):
    signal = hdr_signal(203 * ((BRICK / 255 + 0.055) / 1.055) ** 2.4, transfer)
    frames = [np.tile(np.rint(65535 * signal).astype(np.uint16), (16, 16, 1))] * 4
    tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 0}
    clip = vividq.load_clip(write("a.mkv", frames, "ffv1", form="rgb48le", pix_fmt="gbrp10le", **tags))
    assert (clip.frames[0][8, 8], clip.metadata.is_srgb) == (pytest.approx(BRICK, abs=2), True)


@pytest.mark.parametrize("transfer", [16, 18])
def test_highlights_roll_off(transfer):
    nits = np.array([1e-6, 5, 44, 80, 203, 300, 400, 600, 1000])
    signal = np.rint(65535 * hdr_signal(nits[:, None].repeat(3, 1), transfer).clip(0, 1)).astype(np.uint16)
    levels = tone_mapped(signal[None], 9, transfer)[0].astype(int)
    assert np.ptp(levels, axis=1).max() <= 1
    assert levels[:, 1] == pytest.approx([0, 43, 128, 168, 229, 243, 250, 254, 255], abs=1)


def test_hdr_that_is_no_brighter_than_white_needs_no_roll_off():
    signal = np.rint(65535 * hdr_signal([[[203] * 3]], 16)).astype(np.uint16)
    assert tone_mapped(signal, 9, 16, peak=203).min() == 255


def test_a_faster_video_still_gets_the_default_rate():
    clip = vividq.load_clip(write("a.mp4", FRAMES), speed=2, end=1, hold=1)
    assert numbers_in(clip) == list(range(0, 30, 4))
    assert sum(clip.timing.durations) == pytest.approx(1500)


def test_pixel_art_in_a_lossless_video_keeps_its_colours():
    art = np.uint8([[9, 9, 99], [250, 0, 0], [0, 200, 0]])[
        np.random.default_rng(0).integers(3, size=(16, 16))
    ]
    frames = vividq.load_clip(write("a.mov", [art] * 4, "png", pix_fmt="rgb24"), width=40).frames
    assert len(np.unique(np.reshape(frames, (-1, 3)), axis=0)) == 3
