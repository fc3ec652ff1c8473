import os

import numpy as np
import pytest
from PIL import Image

from tests.reference import save_picture
from vividq.io_utils.errors import FileError
from vividq.io_utils.files import write_atomically
from vividq.io_utils.pictures.indexed import Indexed


def picture(colors):
    palette = np.random.default_rng(colors).integers(256, size=(colors, 3), dtype=np.uint8)
    return palette, (np.arange(600, dtype=np.uint16) % colors).reshape(20, 30)


@pytest.mark.parametrize(("colors", "mode"), [(1, "P"), (2, "P"), (37, "P"), (256, "P"), (257, "RGB")])
def test_a_picture_reads_back_exactly(tmp_path, colors, mode):
    palette, labels = picture(colors)
    save_picture(tmp_path / "out.PNG", Indexed(palette, [labels]))
    with Image.open(tmp_path / "out.PNG") as image:
        assert (image.format, image.mode) == ("PNG", mode)
        assert np.array_equal(image.convert("RGB"), palette[labels])
        assert mode != "P" or image.getpalette() == palette.ravel().tolist()


@pytest.mark.parametrize(
    ("name", "complaint"), [("out.jpg", r"end in \.png"), ("no/out.png", "No such file")]
)
def test_a_bad_destination_is_refused(tmp_path, name, complaint):
    palette, labels = picture(2)
    with pytest.raises(FileError, match=complaint):
        save_picture(tmp_path / name, Indexed(palette, [labels]))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(28, "Disk full"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure, raised):
    def fail(_descriptor):
        raise failure

    path = tmp_path / "file"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes.")
def test_permissions_follow_the_umask(tmp_path):
    previous = os.umask(0o027)
    try:
        write_atomically(tmp_path / "file", b"")
    finally:
        os.umask(previous)
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o640


def test_a_write_never_goes_through_a_link(tmp_path):
    (tmp_path / "precious").write_bytes(b"old")
    (tmp_path / "link").symlink_to("precious")
    write_atomically(tmp_path / "link", b"new")
    assert [(tmp_path / name).read_bytes() for name in ("precious", "link")] == [b"old", b"new"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes.")
def test_a_replaced_file_keeps_its_permissions(tmp_path):
    for mode in (0o600, 0o664):
        (tmp_path / "file").touch()
        (tmp_path / "file").chmod(mode)
        write_atomically(tmp_path / "file", b"new")
        assert (tmp_path / "file").stat().st_mode & 0o777 == mode


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_is_written_to_and_stays_one(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(tmp_path / "pipe", b"new")
    assert (os.read(reader, 9), (tmp_path / "pipe").is_fifo()) == (b"new", True)
    os.close(reader)
