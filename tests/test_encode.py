import io

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import minddata as ds
from minddata import DecodeError, vision
from minddata.core.errors import ReadError
from minddata.vision import ImageReadMode
from tests.support import assert_same, encode, picture, rows

IMAGE = picture(37, 53)


def opened(data):
    return Image.open(io.BytesIO(bytes(data)))


@pytest.mark.parametrize("quality", [30, 75, 100])
@pytest.mark.parametrize("pixels", [picture(32, 48), picture(32, 48)[::-1, :, 0]])
def test_jpeg_has_the_pixels_of_pillows(pixels, quality):
    expected = opened(encode(pixels, quality=quality))
    assert_same(opened(vision.encode_jpeg(pixels, quality)), expected)
    assert_same(opened(vision.Encode(quality=quality)(Image.fromarray(pixels))), expected)


@pytest.mark.parametrize(
    "pixels",
    [IMAGE, IMAGE[:, ::-2], IMAGE[..., :1], picture(5, 6, 4), IMAGE[..., 0] * np.uint16(99)],
)
def test_png_loses_nothing(pixels):
    for data in vision.encode_png(ds.Tensor(pixels)), vision.Encode("png")(pixels):
        assert_same(opened(data), pixels.squeeze())


def test_level_0_stores_and_9_compresses():
    flat = np.zeros((50, 50), np.uint8)
    assert len(vision.encode_png(flat, 0)) > flat.size > 10 * len(vision.encode_png(flat, 9))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: vision.Encode("gif"), ValueError, "format"),
        (lambda: vision.Encode("png", 50), ValueError, "no quality"),
        (lambda: vision.encode_jpeg(IMAGE, 0), ValueError, "quality"),
        (lambda: vision.encode_png(IMAGE, 10), ValueError, "compression_level"),
        (lambda: vision.Encode()(IMAGE / 255), TypeError, "Encode: JPEG takes uint8"),
        (lambda: vision.Encode()(picture(5, 6, 4)), ValueError, r"C in \(1, 3\)"),
        (lambda: vision.Encode()(IMAGE.transpose(2, 0, 1)), ValueError, "channels first"),
        (lambda: vision.encode_png(IMAGE[None]), ValueError, "encode_png: PNG takes"),
        (lambda: vision.encode_png(IMAGE[:0]), ValueError, "sides of 1 to"),
        (lambda: vision.encode_png(Image.new("CMYK", (2, 2))), ValueError, "CMYK"),
        (lambda: vision.write_file("unwritten", IMAGE), TypeError, "1-D uint8"),
        (lambda: vision.read_image("unread", 1), TypeError, "ImageReadMode"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_an_export_stores_encoded_images_as_images(folder, tmp_path):
    ops = [vision.Decode(), vision.Resize((8, 9))]
    small = ds.ImageFolderDataset(str(folder), shuffle=False).map(ops, "image")
    small.map(vision.Encode("png"), "image").to_parquet(tmp_path / "small.parquet")
    stored = pq.read_table(tmp_path / "small.parquet")["image"].to_pylist()
    assert_same([opened(each["bytes"]) for each in stored], [row["image"] for row in rows(small)])


def test_files(tmp_path):
    path = tmp_path / "ä picture"
    vision.write_jpeg(path, IMAGE, 50)
    assert path.read_bytes() == bytes(vision.encode_jpeg(IMAGE, 50))
    vision.write_png(str(path), np.dstack([IMAGE, IMAGE[..., 0]]))
    assert bytes(vision.read_file(path)) == path.read_bytes()
    assert_same(vision.read_image(path), IMAGE)
    assert_same(vision.read_image(path, ImageReadMode.COLOR), IMAGE)
    assert vision.read_image(path, ImageReadMode.GRAYSCALE).shape == (37, 53, 1)
    vision.write_file(path, vision.read_file(path)[:90])
    with pytest.raises(DecodeError, match="ä picture: the PNG is cut"):
        vision.read_image(path)
    with pytest.raises(ReadError, match="absent"):
        vision.read_file(tmp_path / "absent")
