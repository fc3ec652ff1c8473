"""What a file that is replaced must not lose, whichever command or function replaces it."""

import os
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import vividq
from tests.files import GRAINY, PHOTO, chunk, chunks_in, frames_in, saved, with_chunks, written_by_pypng
from tests.reference import ROOT
from vividq import commands
from vividq.api.shrinking import original, smallest
from vividq.io_utils.formats.catalog import container_of

pytestmark = pytest.mark.usefixtures("photos")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs symbolic links")

LOOSE, FAST = saved(GRAINY, compress_level=0), ("-q", 50, "--effort", "fast")
FRAMES = [np.roll(GRAINY, 3 * n, 1) for n in range(4)]
Y, X = np.mgrid[:64, :80]


@pytest.fixture
def in_place(command):
    def in_place(content, *options, name="a.png"):
        Path(name).write_bytes(content)
        in_place.run = command("shrink", name, "--in-place", *(options or FAST))
        assert in_place.run.status == 0, in_place.run.err
        return Path(name).read_bytes()

    return in_place


def pngquant(line):
    return commands.run(commands.load("pngquant"), line.split())


def levels(vectors):
    return np.rint(127.5 * (vectors / np.linalg.norm(vectors, axis=2, keepdims=True) + 1)).astype(np.uint8)


def color_cube(side):
    blue, green, red = np.mgrid[:side, :side, :side] / (side - 1)
    return (255 * np.stack([red**0.8, 0.9 * green + 0.1 * red, blue**1.2], axis=3)).astype(np.uint8)


NORMALS = levels(np.dstack([*np.gradient(GRAINY.mean(axis=2) / 6), np.ones(X.shape)]))
DATA = {
    "normals": NORMALS,
    "normals with heights": np.dstack([NORMALS, GRAINY[..., 0]]),
    "normals on black": np.pad(NORMALS, [(40, 40), (40, 40), (0, 0)]),
    "normals, resized": np.array(Image.fromarray(NORMALS).resize((50, 40), Image.BILINEAR)),
    "normals in two channels": NORMALS * np.uint8([1, 1, 0]),
    "normals of an object": levels(np.dstack([np.sin(X / 9), np.cos(X / 9), (Y - 30) / 20])),
    "normals of diagonal ridges": levels(np.dstack([*[np.sin((X + Y) / 7)] * 2, np.ones(X.shape)])),
    "normals as Unity packs them": np.dstack([np.full(X.shape, 255, np.uint8), NORMALS[..., [1, 1, 0]]]),
    "a cube in a strip": np.hstack(color_cube(16)),
    "a Hald table": color_cube(16).reshape(64, 64, 3),
    "a ramp": GRAINY.reshape(1, -1, 3)[:, :999],
}


@pytest.mark.parametrize("case", DATA)
def test_pixels_that_are_data_stay_exact(in_place, case):
    before = saved(np.ascontiguousarray(DATA[case]), compress_level=0)
    assert np.array_equal(frames_in(in_place(before)), frames_in(before))
    assert "seems to be a" in in_place.run.err


def test_a_steep_gradient_is_no_lookup_table():
    assert not original.recognition.is_lookup_table(np.dstack([3 * X + Y] * 3)[:, :64].astype(np.uint8))


def test_no_real_picture_passes_for_data(shared_data):
    for path in [*shared_data.glob("published/*/*.png"), *shared_data.glob("gb82/*/*.png")]:
        pixels = vividq.load(path)
        assert not original.recognition.is_normal_map(pixels), path
        assert not original.recognition.is_lookup_table(np.ascontiguousarray(pixels[:512, :512])), path


def test_a_texture_keeps_the_colour_that_filtering_reads_under_alpha_0(in_place):
    distance = np.maximum(abs(X - 40), abs(Y - 32))
    (after,) = frames_in(in_place(before := saved(np.dstack([GRAINY, (distance < 25) * np.uint8(255)]))))
    assert len(Path("a.png").read_bytes()) < len(before) / 2
    assert np.abs(after[..., :3] - GRAINY.astype(int))[distance == 25].mean() < 5
    assert not after[distance >= 25, 3].any()


@pytest.mark.parametrize("code_points", [(9, 18, 0, 0), (9, 16, 0, 0), (12, 16, 0, 1)])
def test_hdr_in_any_range_stays_exact(in_place, code_points):
    before = with_chunks(LOOSE, chunk(b"cICP", bytes(code_points)))
    for after in (in_place(before), vividq.shrink(before).data):
        assert np.array_equal(frames_in(after), frames_in(before))
        assert chunks_in(after)[b"cICP"] == bytes(code_points)


def test_a_chunk_that_is_unsafe_to_copy_never_stands_beside_new_pixel_data(in_place):
    before = with_chunks(LOOSE, chunk(b"prIV", b"offsets"))
    assert in_place(before, "--lossless") == before
    assert b"prIV" not in in_place(before, "--strip")
    assert b"prIV" not in vividq.shrink(before, lossless=True, keep_metadata=True).data


@pytest.mark.parametrize("options", [FAST, ["--lossless"], [*FAST, "-k", 16]], ids=str)
@pytest.mark.parametrize("count", [2, 16, 256])
def test_a_background_keeps_its_colour_though_the_table_is_full(in_place, count, options):
    greys = np.random.default_rng(0).integers(count, size=(64, 80, 1), dtype=np.uint8).repeat(3, axis=2)
    before = with_chunks(saved(greys, compress_level=0), chunk(b"bKGD", struct.pack(">3H", 255, 0, 255)))
    chunks = chunks_in(after := in_place(before, *options))
    color = chunks[b"PLTE"][3 * chunks[b"bKGD"][0] :][:3] if b"PLTE" in chunks else chunks[b"bKGD"][1::2]
    assert (color, len(after) < len(before)) == (b"\xff\0\xff", True)
    assert np.abs(frames_in(after, "RGB")[0] - greys.astype(int)).mean() < 20


@pytest.mark.parametrize("options", [FAST, ["--lossless"], ["--lossless", "--strip"]], ids=str)
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_colour_file_does_not_become_a_grey_one(in_place, mode, options):
    in_place(saved(Image.fromarray(GRAINY).convert("L").convert(mode)), *options)
    with Image.open("a.png") as image:
        assert image.mode in ("P", "RGB", "RGBA")


@pytest.mark.parametrize("options", [FAST, ["--lossless"], [*FAST, "--strip"]], ids=str)
@pytest.mark.parametrize(
    ("kind", "delays"),
    [
        ("gif", [10, 10, 0, 50]),
        ("gif", [100, 655_350, 20, 20]),
        ("png", [0, 50, 0, 50]),
        ("webp", [0, 50, 0, 50]),
    ],
)
def test_delays_stay_as_they_are_stored(in_place, kind, delays, options):
    before = saved(FRAMES, kind, duration=delays, lossless=True, compress_level=0)
    assert len(in_place(before, *options, name=f"a.{kind}")) < len(before) or "--lossless" in options
    with Image.open(f"a.{kind}") as image:
        assert [
            frame.load() and frame.info.get("duration", 0) for frame in ImageSequence.Iterator(image)
        ] == delays


def test_an_interlaced_animation_is_read(in_place):
    stills = [chunks_in(written_by_pypng(each, greyscale=False, interlace=True)) for each in FRAMES[:3]]
    body = [chunk(b"IHDR", stills[0][b"IHDR"]), chunk(b"acTL", struct.pack(">2I", 3, 0))]
    for n, still in enumerate(stills):
        body.append(chunk(b"fcTL", struct.pack(">5I2H2B", max(2 * n - 1, 0), 80, 64, 0, 0, 1, 10, 0, 0)))
        body.append(
            chunk(b"fdAT", struct.pack(">I", 2 * n) + still[b"IDAT"]) if n else chunk(b"IDAT", still[b"IDAT"])
        )
    content = LOOSE[:8] + b"".join(body) + LOOSE[-12:]
    for file in (content, in_place(content, "--lossless")):
        assert np.array_equal(vividq.load_clip(file).frames, FRAMES[:3])


def test_pngquants_quality_100_is_exact_or_refused():
    few = vividq.quantize(GRAINY, 200).image
    Path("few.png").write_bytes(saved(few))
    Path("many.png").write_bytes(saved(np.pad(GRAINY[:30, :30], [(0, 900), (0, 900), (0, 0)])))
    assert (pngquant("--quality 100-100 few.png"), pngquant("--quality 100-100 many.png")) == (0, 99)
    assert np.array_equal(vividq.load("few-fs8.png"), few)


@pytest.mark.parametrize("way", ["command", "pngquant", "save", "save, replacing"])
def test_a_file_that_is_edited_meanwhile_is_left(command, monkeypatch, way):
    def edit(*arguments):
        status = path.stat()
        path.write_bytes(edited)  # Of the same length and time.
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return decide(*arguments)

    (path := Path("a.png")).write_bytes(LOOSE)
    decide, edited = smallest.decide, saved(GRAINY[::-1], compress_level=0)
    monkeypatch.setattr(smallest, "decide", edit)
    if way == "command":
        assert command("shrink", path, "--in-place", "--force").status == 1
    elif way == "pngquant":
        assert pngquant("-f --ext .png a.png") == 16
    else:
        with pytest.raises(ValueError, match="has changed"):
            vividq.shrink(path, replacing="replacing" in way).save(path)
    assert path.read_bytes() == edited


@posix_only
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_rules_on_names_see_every_name_of_a_file(command, link):
    Path("site/textures").mkdir(parents=True)
    for n, name in enumerate(["site/textures/rock.png", "site/game.p8.png"]):
        Path(name).write_bytes(LOOSE)
        link(Path(f"site/{n}.png"), Path(name).absolute())
    assert command("shrink", "site", "-r", "--in-place", "--exclude", "textures", *FAST).status == 0
    assert Path("site/0.png").read_bytes() == LOOSE
    assert np.array_equal(vividq.load("site/1.png"), GRAINY)
    if link is Path.symlink_to:
        assert vividq.shrink("site/1.png", quality=30).quality == 100
        assert command("shrink", "site/0.png", "--check", "--exclude", "rock*").status == 0


@pytest.mark.parametrize(
    "folder", ["site", "./site/", "{}/site", "site/textures", "site/textures/a.png", "."]
)
@pytest.mark.parametrize("glob", ["site/textures/*", "./site/textures", "{}/site/textures/*.png"])
def test_a_pattern_matches_the_path_as_it_was_typed(command, save, folder, glob):
    save("site/textures/a.png", GRAINY, compress_level=0)
    folder, glob = folder.format(Path.cwd()), glob.format(Path.cwd())
    assert command("shrink", folder, "-r", "--check", "--exclude", glob, *FAST).status == 0


def test_a_pattern_without_a_slash_does_not_match_the_folder_that_was_named(command, save):
    save("textures/a.png", GRAINY, compress_level=0)
    assert command("shrink", "textures", "--check", "--exclude", "tex*", *FAST).status == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_a_link_to_standard_output_is_written_through():
    Path("out.png").symlink_to("/proc/self/fd/1")
    with Path("captured").open("wb") as file:
        line = [sys.executable, "-m", "vividq", "shrink", "photos/b.png", "-o", "out.png"]
        subprocess.run(line, stdout=file, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    expected = vividq.shrink("photos/b.png")
    assert Path("captured").read_bytes() == expected.data
    with Path("other").open("wb") as file:
        Path("link.png").symlink_to(f"/dev/fd/{file.fileno()}")
        expected.save("link.png")
    assert (Path("other").read_bytes(), Path("out.png").is_symlink()) == (expected.data, True)


def test_keep_time(command):
    for name in ("a.png", "b.png", "c.png"):
        Path(name).write_bytes(LOOSE)
        os.utime(name, (10**9, 10**9))
    command("shrink", "a.png", "-o", "new.png", "--keep-time", *FAST)
    command("shrink", "a.png", "--in-place", "--keep-time", *FAST)
    command("shrink", "b.png", "--in-place", *FAST)
    vividq.shrink("c.png", quality=50, keep_time=True).save("c.png")
    states = [Path(name).stat() for name in ("new.png", "a.png", "c.png", "b.png")]
    assert [state.st_mtime == 10**9 for state in states] == [True, True, True, False]
    assert max(state.st_size for state in states) < len(LOOSE)


def test_the_default_format_is_the_inputs_and_any_other_keeps_the_mark():
    Path("in.gif").write_bytes(saved(FRAMES, "GIF", duration=50))
    shrunk = pickle.loads(pickle.dumps(vividq.shrink("in.gif", quality=50)))
    assert shrunk.data.startswith(b"GIF")
    for name in ("a.gif", "a.png", "a.webp"):
        shrunk.save(name)
        assert "before" in vividq.shrink(name, quality=50).note


def test_saving_over_the_input_writes_the_format_that_is_named():
    for kind in ("gif", "PNG"):
        Path("a.png").write_bytes(LOOSE)
        shrunk = vividq.shrink("a.png", quality=50)
        for _ in range(2):
            shrunk.save("a.png", format=kind)
        with Image.open("a.png") as image:
            assert image.format == kind.upper()


def test_an_image_that_pillow_has_just_opened_is_saved_over_under_the_rule():
    Path("a.png").write_bytes(saved(NORMALS))
    with Image.open("a.png") as image:
        shrunk = vividq.shrink(image, colors=64, quality=0)
    shrunk.save("a.png")
    assert np.array_equal(vividq.load("a.png"), NORMALS)


def test_an_input_of_another_format_is_never_saved_over():
    Path("a.jpg").write_bytes(before := saved(GRAINY, "JPEG"))
    with pytest.raises(ValueError, match="it is the input"):
        vividq.shrink("a.jpg").save("a.jpg", format="png")
    assert Path("a.jpg").read_bytes() == before


def test_a_gif_that_is_encoded_anew_keeps_the_nearest_background(in_place):
    def background(gif):
        return np.array(list(gif[13 + 3 * gif[11] :][:3]))

    before = saved(FRAMES, "GIF", duration=50, background=200)
    after = in_place(before, name="a.gif")
    assert not np.array_equal(frames_in(before), frames_in(after))
    assert np.abs(background(after) - background(before)).max() < 12


def test_marks_are_as_the_formats_require():
    gif, webp = (vividq.shrink(GRAINY, quality=50, format=kind).data for kind in ("gif", "webp"))
    assert gif[gif.rindex(b"vqSQ") : -2].decode("ascii").isalnum()
    assert [chunk.name for chunk in container_of(webp).chunks] == [b"VP8X", b"VP8L"]
    first_version = container_of(saved(vividq.quantize(GRAINY).to_pil(), compress_level=0)).with_mark(b"\x46")
    assert len(container_of(vividq.shrink(first_version).data).mark) == 12


@pytest.mark.parametrize("mode", ["--in-place", "--check"])
def test_a_git_lfs_pointer_is_named_and_passed_over(command, mode):
    Path("a.png").write_bytes(b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n")
    runs = command("shrink", "a.png", mode), command("quantize", "a.png", "-o", "b.png")
    assert [(run.status, "Git LFS pointer" in run.err) for run in runs] == [(0, True), (1, True)]


def test_a_name_that_starts_with_a_dash_is_a_file(in_place):
    assert len(in_place(LOOSE, name="-ui.png")) < len(LOOSE)


def test_files_that_could_not_be_shrunk_are_named(command):
    vividq.shrink(PHOTO // 128 * 255).save("photos/tight.png")
    lines = command("shrink", "photos", "--in-place").err.splitlines()
    assert any("a.jpg: left alone: only a PNG" in line for line in lines)
    assert any("tight.png: left as it is: with so few colours" in line for line in lines)


def test_check_decodes_no_tiny_file_that_is_packed(command, save, monkeypatch):
    icon = NORMALS[0, :6][np.random.default_rng(0).integers(6, size=(24, 24))]
    names = [save(f"icons/{side}.png", icon[:side, :side], compress_level=0) for side in (2, 16, 24)]
    assert command("shrink", "icons", "--check").status == 1
    command("shrink", "icons", "--in-place")
    monkeypatch.setattr(original, "decode_clip", None)
    assert command("shrink", *names, "--check").status == 0
