import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from minddata import DecodeError, vision
from tests.support import assert_same, encode, picture

IMAGE = picture(40, 56)
JPEG = encode(IMAGE)


def with_opencv(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 2}, {"progressive": True}])
def test_jpeg_equals_opencv(options):
    data = encode(IMAGE, **options)
    assert_same(vision.Decode()(data), with_opencv(data))


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "WEBP", "PPM"])
def test_lossless_formats(kind):
    assert_same(vision.Decode()(encode(IMAGE, kind, lossless=True)), IMAGE)


def test_grey_alpha_and_16_bits_become_rgb():
    grey = IMAGE[..., 0]
    for kind in "PNG", "TIFF":
        assert_same(
            vision.Decode()(encode(grey.astype(np.uint16) * 257, kind)), np.dstack([grey] * 3)
        )
        assert_same(vision.Decode()(encode(np.dstack([IMAGE, grey]), kind)), IMAGE)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    data = encode(IMAGE, exif=tags)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert_same(vision.Decode()(data), upright)
    assert_same(vision.Decode(apply_exif=False)(data), with_opencv(JPEG))


@pytest.mark.parametrize(
    "data",
    [
        JPEG + b"trailing bytes",
        JPEG[:-2],
        JPEG[:-2] + bytes(40) + JPEG[-2:],
        JPEG.replace(b"\xff\xdb", b"stray\xff\xff\xdb", 1),
        JPEG[:2] + b"\xff\xe1\x00\x0cExif\0\0oops" + JPEG[2:],
    ],
    ids=["trailing", "no end marker", "padding", "stray bytes", "broken exif"],
)
def test_harmless_flaws_decode(data):
    assert_same(vision.Decode()(data), with_opencv(JPEG))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"kind": "PNG"}, {"kind": "WEBP"}])
def test_a_cut_file_raises_wherever_it_ends(options):
    data = encode(IMAGE, **options)
    for size in range(0, len(data) - 16, 7):
        with pytest.raises(DecodeError):
            vision.Decode()(data[:size])


def test_a_huge_size_is_refused_before_decoding():
    at = JPEG.index(b"\xff\xc0") + 5
    with pytest.raises(DecodeError, match="over the limit"):
        vision.Decode()(JPEG[:at] + b"\xff" * 4 + JPEG[at + 4 :])


@pytest.mark.shared
def test_damaged_files(shared):
    paths = sorted((shared / "files/damaged").iterdir())
    refused = []
    for path in paths:
        try:
            vision.Decode()(path.read_bytes())
        except DecodeError:
            refused.append(path)
    assert refused == [path for path in paths if not path.name.startswith("benign")]


@pytest.mark.shared
def test_public_pictures_are_right_or_refused(shared):
    expected = np.load(shared / "files/expected.npz")
    names = [key.removesuffix(":shape") for key in expected if key.endswith(":shape")]
    wrong, refused = [], []
    for name in names:
        try:
            pixels = vision.Decode()((shared / "files" / name).read_bytes())
        except DecodeError:
            refused.append(name)
            continue
        thumb = cv2.resize(pixels.astype(np.float32), (16, 16), interpolation=cv2.INTER_AREA)
        has_shape = pixels.shape[:2] == tuple(expected[f"{name}:shape"][:2])
        if not has_shape or np.abs(thumb - expected[f"{name}:thumb"]).max() > 2:
            wrong.append(name)
    assert wrong == []
    assert len(refused) <= 5, refused
