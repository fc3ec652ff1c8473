import struct
import zlib

import kmeans1d
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import vividq
from tests import reference

PICTURE = reference.picture(0, 40)
SOUND = vividq.vq_encode(PICTURE[:9, :7], 5, backend="numpy", effort="fast").data
# Version 1, written out by hand: 3×2 grey, 2×1 blocks, three codewords, and the indices 2 0 / 1 2.
STORED = (
    b"\x89VQ\n\1"
    b"\0\0\0\3"
    b"\0\0\0\2"
    b"\1\2\1\0\3" + bytes([10, 11, 20, 21, 30, 31]) + zlib.compress(bytes([0b10_00_01_10]))
)


def sealed(body):
    return bytes(body) + struct.pack(">I", zlib.crc32(body))


def test_a_version_1_file_decodes():
    assert vividq.vq_decode(sealed(STORED)).tolist() == [[30, 31, 10], [20, 21, 30]]


@given(
    st.integers(1, 23),
    st.integers(1, 23),
    st.integers(1, 4),
    st.integers(1, 4),
    st.booleans(),
    st.sampled_from([1, 2, 3, 5, 17, 300]),
)
def test_any_size_and_block_decodes_to_what_was_reported(height, width, wide, tall, grey, codewords):
    image = PICTURE[:height, :width, 1] if grey else PICTURE[:height, :width]
    encoded = vividq.vq_encode(np.atleast_3d(image), codewords, block=(wide, tall), effort="fast")
    decoded = vividq.vq_decode(encoded.data)
    assert decoded.shape == image.shape
    assert np.array_equal(decoded, encoded.image)
    assert encoded.mse == pytest.approx(np.mean((decoded - image.astype(float)) ** 2))
    assert encoded.bits_per_pixel == 8 * len(encoded.data) / (height * width)
    if codewords >= -(-height // tall) * -(-width // wide):
        assert (encoded.mse, encoded.psnr) == (0, np.inf)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_colour_blocks_take_their_nearest_codeword_and_are_a_k_means_optimum(backend):
    def blocks(image):
        return image.reshape(10, 4, 10, 4, 3).swapaxes(1, 2).reshape(100, 48).astype(float)

    encoded = vividq.vq_encode(PICTURE, 12, block=(4, 4), backend=backend)
    codebook, labels = np.unique(blocks(encoded.image), axis=0, return_inverse=True)
    assert len(codebook) == encoded.codewords == 12
    assert np.array_equal(
        labels.ravel(), reference.prices(blocks(PICTURE), codebook, reference.MSE).argmin(axis=1)
    )
    assert (
        np.abs(codebook - [blocks(PICTURE)[labels.ravel() == k].mean(axis=0) for k in range(12)]).max() <= 0.5
    )


@pytest.mark.parametrize("name", ["kodim05.png", "kodim23.png"])
def test_single_grey_levels_reach_the_exact_optimum(shared_data, name):
    with Image.open(shared_data / "kodak" / name) as image:
        grey = np.array(image.convert("L"))[::4, ::4]
    for codewords in range(1, 17):
        centers = np.rint(kmeans1d.cluster(grey.ravel(), codewords).centroids)
        optimum = (np.abs(grey[..., None] - centers).min(axis=2) ** 2).mean()
        assert vividq.vq_encode(grey, codewords, block=(1, 1)).mse <= optimum + 1e-9


def test_every_truncation_and_every_altered_byte_is_refused():
    for place in range(len(SOUND)):
        for damaged in (SOUND[:place], SOUND[:place] + bytes([SOUND[place] ^ 0x10]) + SOUND[place + 1 :]):
            with pytest.raises(ValueError, match=r"checksum|not a \.vq|version"):
                vividq.vq_decode(damaged)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (STORED[:4] + b"\2" + STORED[5:], "version 2"),
        (STORED[:5] + struct.pack(">II", 60_000, 60_000) + STORED[13:], "250 megapixels"),
        (STORED[:5] + struct.pack(">II", 15_000, 15_000) + STORED[13:], "do not match"),
        (STORED[:24] + zlib.compress(bytes(10**7)), "do not match"),
        (STORED[:24] + zlib.compress(b"\xff"), "outside"),
        (STORED + b"x", "do not match"),
    ],
    ids=range(6),
)
def test_a_wrong_file_with_a_right_checksum_is_refused(body, cause):
    with pytest.raises(ValueError, match=cause):
        vividq.vq_decode(sealed(body))


@settings(max_examples=500)
@given(
    st.lists(st.tuples(st.integers(0, len(SOUND) - 5), st.binary(max_size=3), st.integers(0, 3)), max_size=3)
)
def test_the_decoder_gives_a_picture_of_the_headers_size_or_a_clear_error(edits):
    body = bytearray(SOUND[:-4])
    for place, insert, cut in edits:
        body[place : place + cut] = insert
    try:
        outcome = vividq.vq_decode(sealed(body)).shape[1::-1] == struct.unpack(">II", body[5:13])
    except ValueError as error:
        outcome = str(error).startswith(
            ("Cannot read the data: it", "Cannot read the data: an index")
        ) or "megapixels" in str(error)
    assert outcome


def test_files_are_saved_and_read(tmp_path):
    encoded = vividq.vq_encode(PICTURE, 4)
    encoded.save(tmp_path / "a.vq")
    assert np.array_equal(vividq.vq_decode(tmp_path / "a.vq"), encoded.image)
    with pytest.raises(ValueError, match=r"b\.vq"):
        vividq.vq_decode(tmp_path / "b.vq")


@pytest.mark.parametrize("options", [{"block": (5, 1)}, {"block": 2}, {"block": "2x2"}, {"codewords": 0}])
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        vividq.vq_encode(PICTURE, **options)
