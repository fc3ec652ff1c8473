"""Small files for the tests, made without vividq's own writers."""

import io
import shutil
import struct
import subprocess
import zlib
from functools import cache

import numpy as np
import png
from PIL import Image, ImageCms, ImageSequence

import vividq
from tests.reference import ROOT

PHOTO = vividq.load(ROOT / "data" / "samples" / "lake.jpg")[150:214, 240:320].copy()
GRAINY = (PHOTO + np.random.default_rng(0).normal(0, 1.5, (64, 80, 1))).clip(0, 255).astype(np.uint8)


def saved(pixels, kind="PNG", **options):
    """A file of one picture, or of a list of frames."""
    first, *others = (
        frame if isinstance(frame, Image.Image) else Image.fromarray(frame)
        for frame in (pixels if isinstance(pixels, list) else [pixels])
    )
    options |= {"save_all": True, "append_images": others} if others else {}
    first.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def with_chunks(content, *chunks):
    return content[:33] + b"".join(chunks) + content[33:]


def chunks_in(content):
    return dict(png.Reader(bytes=content).chunks())


def written_by_pypng(samples, **options):
    png.Writer(*samples.shape[1::-1], **options).write(
        buffer := io.BytesIO(), samples.reshape(len(samples), -1).tolist()
    )
    return buffer.getvalue()


def samples_by_pypng(content):
    """The depth and the RGBA samples, with all their bits, significant or not."""
    kept = (chunk(name, body) for name, body in png.Reader(bytes=content).chunks() if name != b"sBIT")
    width, height, rows, info = png.Reader(bytes=content[:8] + b"".join(kept)).asRGBA()
    return info["bitdepth"], np.array([list(row) for row in rows]).reshape(height, width, 4).tolist()


def frames_in(content, mode="RGBA"):
    return [
        np.array(frame.convert(mode)) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(content)))
    ]


@cache
def swapped_profile():
    """A profile in which red shows as sRGB's green, and green as its red."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, green = profile.index(b"rXYZ"), profile.index(b"gXYZ")
    profile[red : red + 4], profile[green : green + 4] = b"gXYZ", b"rXYZ"
    return bytes(profile)


@cache
def has_imagemagick():
    """Windows has a program called convert that is something else."""
    run = shutil.which("convert") and subprocess.run(
        ["convert", "-version"], capture_output=True, check=False
    )
    return bool(run) and b"ImageMagick" in run.stdout
