import numpy as np
import png
import pytest
from numpy.testing import assert_allclose

from vividq.io_utils.pictures.pixels import load


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize(
    ("bits", "key", "other"), [(1, 1, 0), (2, 2, 3), (4, 5, 0), (16, (7, 300, 9), (7, 301, 9))]
)
def test_only_the_transparent_color_is_transparent_at_any_depth(tmp_path, bits, key, other, interlace):
    writer = png.Writer(2, 1, bitdepth=bits, greyscale=bits < 16, transparent=key, interlace=interlace)
    with (tmp_path / "a.png").open("wb") as file:
        writer.write(file, [np.ravel([key, other]).tolist()])
    assert load(tmp_path / "a.png")[0, :, 3].tolist() == [0, 255]


def test_pngsuite_loads_as_pypng_reads_it(shared_data):
    paths = sorted((shared_data / "pngsuite").glob("*.png"))
    assert len(paths) == 161
    for path in paths:
        width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
        values, white = np.reshape(list(rows), (height, width, -1)), 2 ** info["bitdepth"] - 1
        if not info["greyscale"] and info["planes"] == 1:
            expected = np.array([[*color, 255][:4] for color in info["palette"]])[values[..., 0]]
        else:
            color = values[..., [0, 0, 0] if info["greyscale"] else [0, 1, 2]]
            alpha = (
                values[..., -1] if info["alpha"] else white * (values != info.get("transparent", -1)).any(2)
            )
            expected = np.dstack([color, alpha]) * (255 / white)
        pixels = np.dstack([load(path), np.full((height, width), 255)])[..., :4]
        expected[pixels[..., 3] == 0, :3] = 0
        assert_allclose(pixels, np.rint(expected), atol=1, err_msg=path.name)
