"""Animations hold only what changed, play as meant, and look the same to other people's decoders."""

import io
import itertools
import logging
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

import vividq
from tests.files import has_imagemagick
from vividq.io_utils.formats.catalog import FORMATS
from vividq.io_utils.pictures.clips import decode_clip
from vividq.io_utils.pictures.frames import Timing
from vividq.io_utils.pictures.indexed import Indexed
from vividq.io_utils.pictures.pixels import with_channels
from vividq.objective.kernels.lzw import lzw_blocks

KINDS = ["gif", "png", "webp"]
RAW_VIDEO = "-fps_mode passthrough -f rawvideo -pix_fmt rgba -"
DECODERS = {
    "gifsicle": ("gif", "gifsicle --unoptimize {} | convert - -coalesce -depth 8 rgba:-"),
    "ImageMagick, GIF": ("gif", "convert {} -coalesce -depth 8 rgba:-"),
    "ImageMagick, BMP": ("bmp", "convert {} -depth 8 rgba:-"),
    "ffmpeg, GIF": ("gif", f"ffmpeg -v error -i {{}} {RAW_VIDEO}"),
    "ffmpeg, APNG": ("png", f"ffmpeg -v error -i {{}} {RAW_VIDEO}"),
    "ImageMagick, WebP": ("webp", "convert {} -coalesce -depth 8 rgba:-"),
}
# These get some clips wrong, whoever wrote them.
BLIND_SPOTS = {
    "gifsicle": lambda clip: clip.alphas and clip.palette[clip.frames[0], 3].all(),  # Clear only later.
    "ImageMagick, WebP": lambda clip: clip.alphas,  # It blends every patch.
}


def palette_of(colors, alphas=()):
    palette = np.random.default_rng(colors).integers(1, 256, size=(colors, 4), dtype=np.uint8)
    palette[:, 3] = np.random.default_rng(0).permutation([*alphas, *[255] * colors][:colors])
    return palette * (palette[:, 3:] > 0) if alphas else palette[:, :3]


def clip_of(frames, palette, duration=50):
    return Indexed(palette, [np.uint16(frame) for frame in frames], Timing([duration] * len(frames), 0))


def random_clip(seed, kind):
    """Frames that repeat, return, and get boxes and specks of few or many colours, clear ones among them."""
    rng = np.random.default_rng(seed)
    colors = rng.choice([1, 2, 4, 5, 16, 40, 255, 256, *[300] * (kind in ("png", "webp"))])
    alphas = {"soft": [(), (0,), (0, 0, 90), (90,)], "hard": [(), (0,), (0, 0)], "none": [()]}
    choices = alphas[FORMATS[kind].transparency]
    palette, shape = palette_of(colors, choices[rng.integers(len(choices))]), rng.choice([1, 7, 30, 90], 2)
    least_opaque = palette[:, -1].argmin()
    frames = [
        np.where(rng.random(shape) < rng.choice([0, 0.5, 1]), rng.integers(colors, size=shape), least_opaque)
    ]
    if not FORMATS[kind].longest_frame_seconds:
        return Indexed(palette, [np.uint16(frames[0])])
    for _ in range(rng.integers(1, 7)):
        frames.append(frames[max(len(frames) - rng.choice([1, 1, 2]), 0)].copy())
        for _ in range(rng.integers(3)):
            (top, bottom), (left, right) = (np.sort(rng.integers(side + 1, size=2)) for side in shape)
            box = frames[-1][top:bottom, left:right]
            inks = [least_opaque] if rng.random() < 0.3 else rng.integers(colors, size=rng.choice([2, 2000]))
            np.copyto(box, rng.choice(inks, box.shape), where=rng.random(box.shape) < rng.choice([0.1, 1]))
    return clip_of(frames, palette)


def assert_shows(frames, picture):
    shown = np.array([with_channels(np.asarray(frame), 4) for frame in frames])
    assert_array_equal(
        shown * (shown[..., 3:] > 0), with_channels(picture.palette, 4)[np.array(picture.frames)]
    )


def pillows_frames(content):
    return [frame.convert("RGBA") for frame in ImageSequence.Iterator(Image.open(io.BytesIO(content)))]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=80)
@given(seed=st.integers(0, 2**32), rearranged=st.booleans())
def test_any_clip_reads_back_exactly(kind, seed, rearranged):
    picture = random_clip(seed, kind)
    content = FORMATS[kind].encode(picture.sorted_for_compression() if rearranged else picture)
    clip = decode_clip("it", content)
    assert clip.timing == picture.timing
    assert_shows(clip.frames, picture)
    assert_shows(pillows_frames(content), picture)


@pytest.mark.parametrize("decoder", DECODERS)
def test_other_decoders_show_the_same(tmp_path, decoder):
    kind, line = DECODERS[decoder]
    for program in {"gifsicle", "convert", "ffmpeg"} & set(line.split()):
        if not (has_imagemagick() if program == "convert" else shutil.which(program)):
            pytest.skip(f"{program} is not installed")
    clips = (random_clip(seed, kind) for seed in itertools.count())
    for picture in itertools.islice(
        itertools.filterfalse(BLIND_SPOTS.get(decoder, lambda _: False), clips), 12
    ):
        (tmp_path / f"a.{kind}").write_bytes(FORMATS[kind].encode(picture))
        raw = subprocess.check_output(line.format(f"a.{kind}"), shell=True, cwd=tmp_path)
        assert_shows(np.frombuffer(raw, np.uint8).reshape(-1, *picture.frames[0].shape, 4), picture)


def corner_sprites(colors):
    """Two specks that move in opposite corners of a noisy picture."""
    background, frames = np.random.default_rng(0).integers(colors, size=(120, 160)), []
    for step in range(12):
        frames.append(background.copy())
        frames[-1][2:6, step : step + 4] = frames[-1][-6:-2, 140 + step : 144 + step] = 1
    return clip_of(frames, palette_of(colors))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("colors", [16, 255])
def test_eleven_small_changes_cost_less_than_half_a_frame(kind, colors):
    clip = corner_sprites(colors)
    assert len(FORMATS[kind].encode(clip)) < 1.5 * len(
        FORMATS[kind].encode(Indexed(clip.palette, clip.frames[:1]))
    )


def test_a_gif_with_no_spare_entry_still_leaves_unchanged_pixels_out():
    clip = corner_sprites(256)
    assert len(FORMATS["gif"].encode(clip)) < 1.5 * len(
        FORMATS["gif"].encode(Indexed(clip.palette, clip.frames[:1]))
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_sprite_that_moves_over_clear_ground_does_not_redraw_the_rest(kind):
    palette, frames = palette_of(30, [0]), []
    for step in range(12):
        frames.append(np.full((120, 160), palette[:, 3].argmin()))
        frames[-1][20:] = np.random.default_rng(0).integers(30, size=(100, 160))
        frames[-1][2:6, max(5 * step - 4, 0) : 5 * step] = palette[:, 3].argmax()
    clip = clip_of(frames, palette)
    assert len(FORMATS[kind].encode(clip)) < 1.1 * len(
        FORMATS[kind].encode(Indexed(palette, clip.frames[:1]))
    )


@given(seed=st.integers(0, 2**32))
def test_a_gifs_global_table_is_the_palette_in_its_order(seed):
    picture = random_clip(seed, "gif")
    assert FORMATS["gif"].encode(picture)[13:].startswith(picture.palette[:, :3].tobytes())


def test_a_still_gif_keeps_its_indices_and_its_clear_margins():
    palette = palette_of(200, [0])
    labels = np.pad(np.uint16([[7, 199]]), 3, constant_values=palette[:, 3].argmin())
    image = Image.open(io.BytesIO(FORMATS["gif"].encode(Indexed(palette, [labels]))))
    assert image.dispose_extent == (0, 0, 8, 7)
    assert_array_equal(image, labels)


def test_the_colours_of_small_changes_come_first():
    frames = [np.arange(64).reshape(8, 8)] * 3
    frames[1] = np.where(frames[0] == 50, 33, frames[0])
    clip = clip_of(frames, palette_of(64))
    assert {tuple(color) for color in clip.sorted_for_compression().palette[:2]} == {
        tuple(clip.palette[at]) for at in (33, 50)
    }


@given(seed=st.integers(0, 2**32))
def test_quantize_keeps_the_pixels_of_a_clip_that_has_few_colours(seed):
    picture = random_clip(seed, "gif")
    result = vividq.quantize(FORMATS["gif"].encode(picture), backend="numpy")
    assert_shows(result.image, picture)
    assert_shows(decode_clip("it", result.to_bytes("gif")).frames, picture)


@pytest.mark.parametrize("job", [vividq.remap, lambda clip, colors: vividq.quantize(clip, 16, fixed=colors)])
def test_given_colours_keep_their_order_in_an_animation(job):
    clip = corner_sprites(16)
    assert job(FORMATS["gif"].encode(clip), clip.palette).to_bytes("gif")[13:61] == clip.palette.tobytes()


def plain_lzw_decoder(blocks, bits):
    """Follow the standard to the letter, as lenient decoders do not."""
    data = b""
    while blocks:
        data, blocks = data + blocks[1 : 1 + blocks[0]], blocks[1 + blocks[0] :]
    digits, at, clear = "".join(f"{byte:08b}"[::-1] for byte in data), 0, 2**bits
    table, last, pixels = [None] * (clear + 2), None, bytearray()
    while True:
        width = min(len(table).bit_length(), 12)
        code, at = int(digits[at : at + width][::-1], 2), at + width
        if code == clear + 1:
            assert 0 <= len(digits) - at < 8
            return pixels
        if code == clear:
            table, last = [bytes([pixel]) for pixel in range(clear)] + [None, None], None
            continue
        string = last + last[:1] if code == len(table) else table[code]
        if last and len(table) < 4096:
            table.append(last + string[:1])
        pixels += (last := string)


@given(seed=st.integers(0, 2**32), bits=st.integers(2, 8), length=st.integers(1, 40) | st.integers(1, 40_000))
def test_lzw_is_what_the_standard_says(seed, bits, length):
    rng = np.random.default_rng(seed)
    noise = rng.integers(2**bits, size=length, dtype=np.uint8)
    pixels = np.concatenate([noise, np.resize(noise[: rng.choice([1, 50, 3000])], length)])[
        :: rng.choice([1, -1])
    ]
    assert plain_lzw_decoder(lzw_blocks(pixels, bits), bits) == pixels.tobytes()


def test_lzw_keeps_a_table_that_serves_and_drops_one_that_does_not():
    rng = np.random.default_rng(0)
    pattern = np.tile(rng.integers(16, size=(8, 8), dtype=np.uint8), (80, 100))
    noise = rng.integers(16, 256, size=(20, 800), dtype=np.uint8)
    pixels = np.vstack([noise, pattern])
    assert len(lzw_blocks(pixels, 8)) < 0.9 * len(Image.fromarray(pixels).tobytes("gif", "L", 8))


def delays_of(content):
    return [frame.info["duration"] for frame in ImageSequence.Iterator(Image.open(io.BytesIO(content)))]


def test_sixty_frames_a_second_become_fifty_and_that_is_said(caplog):
    clip = clip_of(np.arange(60).reshape(60, 1, 1), palette_of(60), 1000 / 60)
    with caplog.at_level(logging.INFO):
        assert delays_of(FORMATS["gif"].encode(clip)) == [20] * 50
    assert "Dropped 10 of 60 frames" in caplog.text
    assert [len(decode_clip("it", FORMATS[kind].encode(clip)).frames) for kind in KINDS] == [50, 60, 60]


@pytest.mark.parametrize(
    ("durations", "kept"),
    [
        ([100, 10, 100], {0: 100, 1: 20, 2: 90}),
        ([1, 1, 1000, 5], {2: 990, 3: 20}),
        ([0, 0, 50], {0: 100, 1: 100, 2: 50}),
        ([4, 4], {1: 20}),
    ],
)
def test_a_short_frame_borrows_time_or_goes(durations, kept):
    assert Timing(durations, 0).at_least(10, 2) == kept


@given(st.lists(st.floats(0.5, 30) | st.floats(20, 2000), min_size=2, max_size=40))
def test_no_gif_frame_is_under_20_ms_and_each_shows_near_its_time(durations):
    frames = [np.uint16([[number]]) for number in range(len(durations))]
    picture = Indexed(np.uint8([[number, 0, 9] for number in range(40)]), frames, Timing(durations, 0))
    content = FORMATS["gif"].encode(picture)
    delays, shown = delays_of(content), [frame[0, 0, 0] for frame in decode_clip("it", content).frames]
    assert min(delays) >= 20
    assert sum(delays) == pytest.approx(max(sum(durations), 20), abs=5.001)
    assert np.abs(np.cumsum(delays) - np.cumsum(durations)[shown]).max() <= 25.001
    assert set(shown) >= {number for number, duration in enumerate(durations) if duration >= 60}
    assert min(durations) < 20 or len(shown) == len(durations)


def test_real_gifs_keep_their_pixels_and_do_not_grow(shared_data):
    for name in ("07_snake.gif", "99_flip_animation.gif"):
        content = (shared_data / "gifs" / name).read_bytes()
        ours = vividq.quantize(content).to_bytes("gif")
        assert len(ours) < len(content)
        for after, before in zip(pillows_frames(ours), pillows_frames(content), strict=True):
            assert after.tobytes() == before.tobytes()
