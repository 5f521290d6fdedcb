import numpy as np
import pytest
from PIL import Image

import minddata as ds
from minddata import DecodeError, vision
from minddata.core.roles import EncodedImage, Mask
from tests.picture_files import encoded_masks, png, with_palette
from tests.support import assert_same, encode, picture, rows

IDS = np.uint8([[0, 1, 2], [15, 20, 255]])
# Background, aeroplane, bicycle; person, monitor and the border, as VOC paints them.
VOC = np.uint8(
    [[[0, 0, 0], [128, 0, 0], [0, 128, 0]], [[192, 128, 128], [0, 64, 128], [224, 224, 192]]]
)
PALETTE = picture(1, 256)
INDEX = vision.Decode(mode="index")


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "GIF"])
def test_palette_and_grey_files_give_ids(kind):
    assert_same(INDEX(with_palette(IDS, PALETTE, kind, optimize=False)), IDS)
    assert_same(INDEX(encode(IDS, kind, optimize=False)), IDS)


@pytest.mark.parametrize("bits", [1, 2, 4, 16])
def test_ids_are_not_stretched(bits):
    ids = np.array([[0, 1, 2**bits - 1]], np.uint16 if bits == 16 else np.uint8)
    assert_same(INDEX(png(ids, bits, 0)), ids)
    if bits < 8:
        assert_same(INDEX(with_palette(ids, PALETTE, bits=bits)), ids)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "PPM"])
def test_one_bit_files_give_0_and_1(kind):
    assert_same(INDEX(encode(IDS > 2, kind)), (IDS > 2).astype(np.uint8))


def test_a_palette_png_with_a_wrong_checksum_is_refused():
    data = bytearray(with_palette(IDS, PALETTE))
    data[data.index(b"IEND") - 5] ^= 1
    with pytest.raises(DecodeError, match="damaged"):
        INDEX(bytes(data))


def test_colours_need_a_colour_map():
    with pytest.raises(DecodeError, match="colours, not class ids"):
        INDEX(encode(VOC, "PNG"))


@pytest.mark.parametrize("decode", [vision.Decode(), INDEX, vision.Decode(to_pil=True)])
def test_a_mask_column_decodes_to_ids_with_its_role(tmp_path, decode):
    mask = Mask(254, "voc")
    rgba = np.dstack([VOC, IDS])
    files = [with_palette(IDS, PALETTE), encode(VOC, "PNG"), encode(rgba, "PNG")]
    data = encoded_masks(tmp_path, files, mask).map(decode, "mask")
    assert data.schema["mask"].role == mask
    assert_same([row["mask"] for row in rows(data)], [IDS] * 3)


def test_a_named_mode_wins_over_the_role(tmp_path):
    data = encoded_masks(tmp_path, [encode(VOC, "PNG")], Mask(colors="voc"))
    assert_same(rows(data.map(vision.Decode(mode="rgb"), "mask"))[0]["mask"], VOC)


def test_a_colour_outside_vocs_is_refused(tmp_path):
    data = encoded_masks(tmp_path, [encode(VOC + 1, "PNG")], Mask(colors="voc"))
    with pytest.raises(DecodeError, match=r"\[1, 1, 1\] at x=0, y=0"):
        rows(data.map(vision.Decode(), "mask"))


def test_panoptic_ids_come_from_the_colours(tmp_path):
    files = [encode(VOC, "PNG"), with_palette(np.uint8([[0, 1, 2], [3, 4, 5]]), VOC)]
    data = encoded_masks(tmp_path, files, Mask(0, "panoptic")).map(vision.Decode(), "mask")
    assert_same([row["mask"] for row in rows(data)], [VOC @ np.int32([1, 256, 65536])] * 2)


@pytest.mark.parametrize("ids", [IDS, IDS * np.uint16(200)])
def test_masks_survive_export_decoded_and_encoded(tmp_path, ids):
    mask = Mask(7)
    decoded = encoded_masks(tmp_path, [encode(ids, "PNG")] * 2, mask).map(vision.Decode(), "mask")
    with pytest.raises(ValueError, match="class ids"):
        decoded.map(vision.Encode(), "mask")
    decoded.to_parquet(tmp_path / "decoded.parquet")
    decoded.map(vision.Encode("png"), "mask").to_parquet(tmp_path / "encoded.parquet")
    stored = ds.ParquetDataset(str(tmp_path / "encoded.parquet"))
    assert stored.schema["mask"].role == EncodedImage(mask)
    for data in (
        stored.map(vision.Decode(), "mask"),
        ds.ParquetDataset(str(tmp_path / "decoded.parquet")),
    ):
        assert data.schema["mask"].role == mask
        assert_same(rows(data.batch(2))[0]["mask"], [ids] * 2)


@pytest.mark.shared
def test_public_palette_files_give_pillows_indices(shared):
    compared = 0
    for path in sorted((shared / "files").rglob("*")):
        if path.suffix in (".png", ".gif", ".bmp", ".tiff") and path.parent.name != "damaged":
            with Image.open(path) as image:
                if image.mode == "P":
                    assert_same(INDEX(path.read_bytes()), image)
                    compared += 1
    assert compared > 60
