"""The rule on replacing a file: it may lose as much of its look as was asked for, and nothing else."""

import io
import os
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import vividq
from tests.files import (
    GRAINY,
    PHOTO,
    chunk,
    chunks_in,
    frames_in,
    samples_by_pypng,
    saved,
    swapped_profile,
    with_chunks,
    written_by_pypng,
)
from vividq.io_utils import files
from vividq.io_utils.formats.catalog import container_of

pytestmark = pytest.mark.usefixtures("photos")

RNG = np.random.default_rng(0)
LOOSE = saved(GRAINY, compress_level=0)
FRAMES = [np.roll(GRAINY, 3 * n, 1) for n in range(4)]
APNG, GIF = saved(FRAMES, duration=50, compress_level=0), saved(FRAMES, "GIF", duration=50)
NOISY_ALPHA = np.dstack([GRAINY, RNG.integers(254, 256, (64, 80), np.uint8)])
SECRET = b"by the window at noon"


@pytest.fixture
def in_place(command):
    """Shrink a file in place, and return its new content."""

    def in_place(content, *options, name="a.png", status=0):
        Path(name).write_bytes(content)
        in_place.run = command("shrink", name, "--in-place", "-q", 50, "--effort", "fast", *options)
        assert in_place.run.status == status, in_place.run.err
        return Path(name).read_bytes()

    return in_place


def exif_of(orientation):
    (exif := Image.Exif()).update({0x112: orientation, 0x8298: SECRET.decode()})
    return exif


def upright(content):
    return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"), int)


def is_lossy(before, after):
    return len(after) < len(before) and not np.array_equal(frames_in(before), frames_in(after))


def test_text_and_chunks_that_are_safe_to_copy_stay_on_their_side_of_the_pixels(in_place):
    early = [chunk(b"tEXt", b"mxfile\0<x/>"), chunk(b"grAb", bytes(8)), chunk(b"tIME", b"\7\0\1\1\0\0\0")]
    late = chunk(b"zTXt", b"workflow\0\0" + zlib.compress(b"{}"))
    dropped = chunk(b"iDOT", bytes(28)), chunk(b"sBIT", b"\x08" * 3)
    before = with_chunks(LOOSE[:-12] + late + LOOSE[-12:], *early, *dropped)
    after = in_place(before)
    assert is_lossy(before, after)
    assert after.index(b"".join(early)) < after.index(b"IDAT") < after.index(late)
    assert b"iDOT" not in after


def test_a_background_colour_is_translated(in_place):
    chunks = chunks_in(
        in_place(with_chunks(LOOSE, chunk(b"bKGD", struct.pack(">3H", 255, 0, 255))), "-k", 200)
    )
    assert chunks[b"PLTE"][3 * chunks[b"bKGD"][0] :][:3] == b"\xff\0\xff"


WITH_SECRETS = {
    "png": lambda: saved(GRAINY, exif=exif_of(1)),
    "gif": lambda: saved(FRAMES, "GIF", duration=50, comment=SECRET),
    "webp": lambda: saved(GRAINY, "WEBP", lossless=True, xmp=SECRET),
}


@pytest.mark.parametrize("kind", WITH_SECRETS)
def test_metadata_stays_in_place_unless_stripped_and_never_goes_elsewhere(in_place, kind):
    before = WITH_SECRETS[kind]()
    after = in_place(before, name=f"a.{kind}")
    assert is_lossy(before, after)
    assert any(SECRET in value for value in Image.open(f"a.{kind}").info.values() if isinstance(value, bytes))
    for content in (before, after):
        assert SECRET not in in_place(content, "--strip", name=f"a.{kind}")
        for quality in (50, 99, 100):
            assert SECRET not in vividq.shrink(content, format=kind, quality=quality, effort="fast").data


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_a_turned_picture_is_shown_as_before(in_place, kind, orientation):
    before = saved(GRAINY, kind, exif=exif_of(orientation), lossless=True)
    exact = vividq.shrink(before, lossless=True, format=kind).data
    for after in (in_place(before), in_place(before, "--strip"), exact):
        assert np.abs(upright(after) - upright(before)).mean() < 5


def deep(channels):
    samples = PHOTO[..., :channels].astype(int) * 256 + RNG.integers(256, size=(64, 80, channels))
    return written_by_pypng(samples, greyscale=channels == 1, bitdepth=16, compression=0)


EXACT = {
    "significant bits": lambda: with_chunks(LOOSE, chunk(b"sBIT", b"\5\6\5")),
    "a cartridge": lambda: saved(np.pad(NOISY_ALPHA, [(0, 141), (0, 80), (0, 0)]), compress_level=0),
    "data in alpha": lambda: saved(NOISY_ALPHA, compress_level=0),
    "a height map": lambda: deep(1),
    "deep colour": lambda: deep(3),
    "HDR": lambda: with_chunks(LOOSE, chunk(b"cICP", bytes([9, 16, 0, 1])), chunk(b"cLLI", bytes(8))),
    "a fallback picture": lambda: saved(FRAMES, duration=50, default_image=True, compress_level=0),
    "fast frames": lambda: saved(FRAMES, duration=10, compress_level=0),
}


@pytest.mark.parametrize("case", EXACT)
def test_pixels_that_may_be_data_are_packed_exactly(in_place, case):
    after = in_place(before := EXACT[case]())
    assert len(after) < len(before)
    assert samples_by_pypng(after) == samples_by_pypng(before)
    assert np.array_equal(frames_in(after), frames_in(before))
    assert chunks_in(before).keys() <= chunks_in(after).keys()
    assert "its pixels stay exact" in in_place.run.err
    assert in_place(before, "--strip", "--force") != before


def test_16_bits_that_repeat_8_may_go(in_place):
    before = written_by_pypng(GRAINY.astype(int) * 257, greyscale=False, bitdepth=16)
    assert is_lossy(before, in_place(before))
    assert samples_by_pypng(in_place(before, "-q", 100)) == samples_by_pypng(before)


@pytest.mark.parametrize("name", ["button.9.png", "button.png"])
def test_a_nine_patchs_frame_is_exact(in_place, name):
    pixels = np.pad(
        np.dstack([GRAINY | np.uint8([224, 0, 0]), np.full((64, 80), 255, np.uint8)])
        // np.uint8([1, 9, 9, 1]),
        [(1, 1), (1, 1), (0, 0)],
    )
    pixels[0, 30:33] = pixels[20:22, 0] = 0, 0, 0, 255
    pixels[-1, 1:3] = 255, 0, 0, 255
    (after,) = frames_in(in_place(saved(pixels), "-k", 32, "-q", 0, name=name))
    assert 2 < len(np.unique(after.reshape(-1, 4), axis=0)) <= 32
    after[1:-1, 1:-1] = pixels[1:-1, 1:-1]
    assert np.array_equal(after, pixels)


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
@pytest.mark.parametrize("frames", [FRAMES[:1], FRAMES], ids=["still", "animation"])
def test_a_profile_stays_and_strip_applies_it(in_place, kind, frames):
    before = saved(frames, kind, duration=50, lossless=True, icc_profile=swapped_profile())
    for after in (in_place(before), vividq.shrink(before, format=kind, quality=50, effort="fast").data):
        assert Image.open(io.BytesIO(after)).info["icc_profile"] == swapped_profile()
        assert np.abs(np.subtract(frames_in(after, "RGB"), frames, dtype=int)).mean() < 5
    stripped = in_place(before, "--strip")
    assert not Image.open(io.BytesIO(stripped)).info.get("icc_profile")
    assert (
        np.abs(np.subtract(frames_in(stripped, "RGB"), vividq.load_clip(before).frames, dtype=int)).mean() < 5
    )


def with_stream(change):
    stream = chunks_in(LOOSE)[b"IDAT"]
    return LOOSE[:33] + chunk(b"IDAT", change(stream)) + LOOSE[-12:]


LEFT = {
    "miscounted frames": APNG.replace(*(chunk(b"acTL", struct.pack(">2I", n, 0)) for n in (4, 2))),
    "an archive after the end": LOOSE + b"PK\3\4",
    "no end": LOOSE[:-12],
    "damaged text": with_chunks(LOOSE, chunk(b"tEXt", b"a\0b")[:-1] + b"?"),
    "data after the rows": with_stream(lambda stream: stream + b"more"),
    "an unknown critical chunk": with_chunks(LOOSE, chunk(b"ABCD", b"")),
    "an unknown chunk that is unsafe to copy": with_chunks(LOOSE, chunk(b"abCD", b"?")),
    "a signature": with_chunks(LOOSE, chunk(b"caBX", b"signed")),
    "stray bytes in a GIF": GIF.replace(b"\0!\xf9\4", bytes(9) + b"!\xf9\4"),
    "data after a WebP": saved(GRAINY, "WEBP", lossless=True) + b"more",
}


@pytest.mark.parametrize("case", LEFT)
def test_a_file_that_is_not_understood_whole_is_left(in_place, case):
    assert in_place(LEFT[case]) == LEFT[case]
    assert "left as it is" in in_place.run.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LOOSE[:-16] + bytes(4) + LOOSE[-12:], "damaged"),
        (LOOSE[:8] + chunk(b"CgBI", bytes(4)) + LOOSE[8:], "Apple"),
        (saved(GRAINY, "WEBP")[:-99], "damaged"),
    ],
    ids=["checksum", "CgBI", "WebP"],
)
def test_damage_is_named_by_every_command(in_place, command, content, cause):
    assert in_place(content, status=1) == content
    for run in (in_place.run, command("quantize", "a.png", "-o", "b.png"), command("palette", "a.png")):
        assert (run.status, cause in run.err) == (1, True)


def test_a_hard_link_holds_and_is_shrunk_once(command):
    Path("a.png").write_bytes(LOOSE)
    os.link("a.png", "b.png")
    run = command("shrink", "a.png", "b.png", "--in-place", "-q", 50)
    assert (run.status, Path("a.png").samefile("b.png")) == (0, True)
    assert is_lossy(LOOSE, Path("b.png").read_bytes())


def test_overwriting_that_fails_puts_the_old_content_back(monkeypatch):
    def fail_once(descriptor):
        if os.fstat(descriptor).st_nlink == 2:
            monkeypatch.undo()
            raise OSError(28, "Disk full")

    (path := Path("a").absolute()).write_bytes(b"the old content")
    os.link(path, "b")
    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(ValueError, match="Disk full"):
        files.InputFile.of(path, path.read_bytes()).replace(b"new")
    assert path.read_bytes() == b"the old content"


def test_a_read_only_file_is_left(command):
    Path("a.png").write_bytes(LOOSE)
    Path("a.png").chmod(0o444)
    assert "read-only" in command("shrink", "a.png", "--in-place").err
    assert Path("a.png").read_bytes() == LOOSE


def test_attributes_and_an_acl_stay(in_place):
    entries = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]  # user:1234:rw, group::---
    acl = b"\2\0\0\0" + b"".join(struct.pack("<2Hi", *entry) for entry in entries)
    attributes = {"system.posix_acl_access": acl, "user.note": b"mine"}
    Path("a.png").touch()
    try:
        for name, value in attributes.items():
            os.setxattr("a.png", name, value)
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    assert is_lossy(LOOSE, in_place(LOOSE))
    assert {name: os.getxattr("a.png", name) for name in attributes} == attributes


def test_a_file_whose_owner_cannot_be_copied_is_overwritten_itself(in_place, monkeypatch):
    Path("a.png").touch()
    inode = Path("a.png").stat().st_ino
    monkeypatch.setattr(files, "_copy_attributes", lambda *_: False)
    assert is_lossy(LOOSE, in_place(LOOSE))
    assert Path("a.png").stat().st_ino == inode


@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.parametrize("kind", WITH_SECRETS)
def test_saving_over_the_input_in_python_follows_the_rule(kind, replacing):
    (path := Path(f"a.{kind}")).write_bytes(before := WITH_SECRETS[kind]())
    os.link(path, "link")
    with path.open("rb") as file:
        shrunk = vividq.shrink(file, quality=50, effort="fast", replacing=replacing)
    shrunk.save(path)
    assert SECRET in Path("link").read_bytes()
    assert is_lossy(before, Path("link").read_bytes())
    path.chmod(0o444)
    with pytest.raises(ValueError, match="read-only"):
        shrunk.save(path)


def test_strip_leaves_exif_where_browsers_heed_or_ignore_it(in_place):
    exif = chunk(b"eXIf", exif_of(6).tobytes()[6:])
    for before in (with_chunks(LOOSE, exif), LOOSE[:-12] + exif + LOOSE[-12:]):
        after = in_place(before, "--strip")
        assert (after.index(b"eXIf") < after.index(b"IDAT")) == (
            before.index(b"eXIf") < before.index(b"IDAT")
        )
        assert (SECRET in after, np.array_equal(upright(after), upright(before))) == (False, True)


def test_a_compiled_nine_patch_keeps_its_chunk(in_place):
    before = with_chunks(LOOSE, chunk(b"npTc", bytes(32)))
    assert all(b"npTc" in after for after in (in_place(before, "--strip"), vividq.shrink(before).data))


def test_strip_knows_a_recompressed_result_that_has_a_profile(in_place):
    first = in_place(saved(GRAINY, icc_profile=swapped_profile()))
    recompressed = container_of(saved(Image.open("a.png"), icc_profile=swapped_profile(), compress_level=0))
    in_place(recompressed.with_mark(container_of(first).mark), "--strip")
    assert "shrunk before" in in_place.run.err


def test_a_second_run_changes_no_file_of_pngsuite(command, shared_data):
    shutil.copytree(shared_data / "pngsuite", "suite", copy_function=shutil.copyfile)
    Path("suite").chmod(0o755)
    for options in ([], ["--strip"]):
        runs = [
            command("shrink", "suite", "--in-place", "--effort", "fast", "-j", 1, *options) for _ in range(2)
        ]
        assert (runs[0].status, runs[1].out) == (0, "161 files left as they were.\n")


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
def test_a_mark_counts_only_for_the_pixels_that_it_was_made_for(kind):
    first = vividq.shrink(GRAINY, quality=70, format=kind).data
    (pixels,), mark = frames_in(first, "RGB"), container_of(first).mark
    for other, counts in ((pixels, True), (pixels[:, 8:], False)):
        rewritten = container_of(vividq.quantize(other).to_bytes(kind)).with_mark(mark)
        assert ("before" in vividq.shrink(rewritten, quality=70, format=kind).note) == counts


def test_a_format_that_is_named_is_written(command, save):
    save("a.jpg", GRAINY, quality=10)
    assert command("shrink", "a.jpg", "-o", "o.gif").status == 0
    assert command("shrink", "a.jpg", "-o", "out", "--format", "gif").status == 0
    assert Image.open("o.gif").format == Image.open("out/a.gif").format == "GIF"
