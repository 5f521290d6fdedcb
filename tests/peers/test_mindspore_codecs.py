"""Encoding, reading and writing, through real MindSpore."""

import numpy as np
import pytest
from PIL import Image

from minddata import vision
from tests.support import assert_same, picture

pytestmark = pytest.mark.peer
IMAGE = picture(37, 53)


@pytest.fixture(scope="module")
def peer():
    return pytest.importorskip("mindspore.dataset.vision")


@pytest.mark.parametrize("pixels", [IMAGE, IMAGE[..., 0].copy(), IMAGE[..., :1].copy()])
@pytest.mark.parametrize(
    ("kind", "options"),
    [("jpeg", ()), ("jpeg", (1,)), ("jpeg", (100,)), ("png", ()), ("png", (0,))],
)
def test_written_files_hold_the_same_pixels(peer, tmp_path, kind, options, pixels):
    ours, theirs = paths = str(tmp_path / "ours"), str(tmp_path / "theirs")
    for package, path in zip((vision, peer), paths, strict=True):
        getattr(package, f"write_{kind}")(path, pixels, *options)
        assert_same(vision.read_file(path), getattr(package, f"encode_{kind}")(pixels, *options))
    assert_same(peer.read_image(ours), peer.read_image(theirs))


@pytest.mark.parametrize("mode", ["UNCHANGED", "GRAYSCALE", "COLOR"])
@pytest.mark.parametrize(
    "name",
    [
        "RGB.jpg",
        "L.jpg",
        "RGB.png",
        "RGBA.png",
        "LA.png",
        "L.png",
        "P.png",
        "1.png",
        "I;16.png",
        "RGB.bmp",
    ],
)
def test_read_image(peer, tmp_path, name, mode):
    colors, path = name.split(".")[0], str(tmp_path / name)
    tags = Image.Exif()
    tags[0x0112] = 6
    deep = Image.fromarray(IMAGE[..., 0] * np.uint16(250))
    (deep if colors == "I;16" else Image.fromarray(IMAGE).convert(colors)).save(path, exif=tags)
    ours, theirs = (v.read_image(path, v.ImageReadMode[mode]) for v in (vision, peer))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.abs(ours.astype(int) - theirs).max() <= (mode == "GRAYSCALE")
