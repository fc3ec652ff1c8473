import numpy as np

from data.make_samples import paint_samples
from vividq.io_utils.inputs import find_pictures, sample_folder
from vividq.io_utils.pictures.pixels import load


def test_the_samples_are_what_the_script_paints():
    painted = paint_samples()
    assert [source.path.name for source in find_pictures([sample_folder()])] == list(painted)
    for name, picture in painted.items():
        jpeg_error = np.abs(load(sample_folder() / name) - np.asarray(picture, int)).mean()
        assert jpeg_error < 3, name
