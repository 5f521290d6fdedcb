import io
import itertools
import os
import subprocess
import sys
import zlib
from collections import Counter

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

import minddata as ds
from minddata import DecodeError, config, roles, vision
from tests import fuzz_decode
from tests.jpegs import with_unusual_sampling
from tests.picture_files import deep_tiff, png
from tests.support import assert_same, encode, picture, rows

IMAGE = picture(40, 56)
JPEG = encode(IMAGE)
DEEP = np.random.default_rng(0).integers(0, 2**16, (6, 8, 4), np.uint16)
KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM"]


def with_opencv(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 2}, {"progressive": True}])
def test_jpeg_equals_opencv(options):
    data = encode(IMAGE, **options)
    assert_same(vision.Decode()(data), with_opencv(data))


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "WEBP", "PPM"])
def test_lossless_formats(kind):
    assert_same(vision.Decode()(encode(IMAGE, kind, lossless=True)), IMAGE)


def test_a_grey_jpeg_gives_rgb():
    data = encode(IMAGE[..., 0])
    assert_same(vision.Decode()(data), Image.open(io.BytesIO(data)).convert("RGB"))


def test_a_ycck_jpeg_gives_rgb():
    """Its first three channels are the YCbCr of the inks, and Adobe's black ink is inverted."""
    inks = 131, 170, 74  # of 55, 155 and 205, by JFIF's formulas
    buffer = io.BytesIO()  # Pillow inverts what it is given, and stores it unconverted
    Image.new("CMYK", (16, 16), (*(255 - x for x in inks), 0)).save(buffer, "JPEG", quality=100)
    data = with_bytes_after(buffer.getvalue(), b"Adobe", 6, b"\x02")
    assert np.abs(vision.Decode()(data) - np.array([200, 100, 50])).max() <= 2


def test_16_bits_scale_in_every_layout():
    for color_type, channels in (0, 1), (4, 2), (2, 3), (6, 4):
        pixels = DEEP[..., :channels]
        expected = pixels[..., :3] if channels > 2 else pixels[..., :1]
        assert np.abs(vision.Decode()(png(pixels, 16, color_type)) - expected / 257).max() <= 1


def test_tiff_alpha_is_not_premultiplied():
    rgba = picture(9, 7, 4)
    assert_same(vision.Decode()(encode(rgba, "TIFF")), rgba[..., :3])


@pytest.mark.parametrize(
    ("skip", "field", "message"), [(2, b"\x0c", "12-bit"), (3, b"\0\0", "does not state its size")]
)
def test_deep_and_dnl_jpegs_are_refused_clearly(skip, field, message):
    with pytest.raises(DecodeError, match=message):
        vision.Decode()(with_bytes_after(JPEG, b"\xff\xc0", skip, field))


def test_a_png_chunk_that_overstates_its_size_reaches_no_decoder(monkeypatch):
    data = with_bytes_after(encode(IMAGE, "PNG"), b"IHDR", 17, b"\xff")
    monkeypatch.setattr(cv2, "imdecode", lambda *_: pytest.fail("it would allocate 4 GB"))
    with pytest.raises(DecodeError, match="cut, damaged"):
        vision.Decode()(data)


def test_grey_alpha_and_16_bits_become_rgb():
    grey = IMAGE[..., 0]
    for kind in "PNG", "TIFF":
        assert_same(
            vision.Decode()(encode(grey.astype(np.uint16) * 257, kind)), np.dstack([grey] * 3)
        )
        assert_same(vision.Decode()(encode(np.dstack([IMAGE, grey]), kind)), IMAGE)


def test_gray_jpeg_equals_opencv():
    expected = cv2.imdecode(np.frombuffer(JPEG, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert_same(vision.Decode(mode="gray")(JPEG), expected[..., None])


@pytest.mark.parametrize("kind", KINDS[1:])
def test_gray_is_the_luma(kind):
    data = encode(IMAGE // 2 + 64, kind)
    gray = vision.Decode(mode="gray")(data)
    assert (gray.shape, gray.dtype) == ((40, 56, 1), np.uint8)
    assert np.abs(gray[..., 0] - vision.Decode()(data) @ [0.299, 0.587, 0.114]).max() < 1.5


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_unchanged_keeps_the_channels(kind, channels):
    pixels = picture(9, 7, channels)
    data = encode(pixels.squeeze(), kind)
    assert_same(vision.Decode(mode="unchanged")(data), pixels)
    assert_same(vision.Decode(True, mode="unchanged")(data), pixels.squeeze())


@pytest.mark.parametrize(("channels", "color_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_unchanged_keeps_16_bits(channels, color_type):
    pixels = DEEP[..., :channels]
    assert_same(vision.Decode(mode="unchanged")(png(pixels, 16, color_type)), pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_16_bit_tiff(orientation):
    rgb = DEEP[..., :3]
    data, planes = deep_tiff(rgb, orientation), deep_tiff(rgb, orientation, planar=True)
    assert_same(vision.Decode(mode="unchanged", apply_exif=False)(data), rgb)
    for each in data, planes:
        assert np.abs(vision.Decode(apply_exif=False)(each) - rgb / 257).max() <= 1
    with pytest.raises(DecodeError, match="only to 8 bits"):
        vision.Decode(mode="unchanged")(planes)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_samples_without_a_range_decode_only_unchanged(dtype):
    values = DEEP[..., :1].astype(dtype) - 9000
    data = encode(values[..., 0], "TIFF")
    assert_same(vision.Decode(mode="unchanged")(data), values)
    with pytest.raises(DecodeError, match='mode="unchanged"'):
        vision.Decode()(data)


def test_16_bit_tiff_whose_white_is_zero():
    data = encode(np.uint16([[0, 65535]]), "TIFF", tiffinfo={262: 0})
    assert vision.Decode()(data).tolist() == [[[255] * 3, [0] * 3]]


def test_pnm_scales_by_its_stated_maximum():
    for data in b"P5 2 1 15 \0\x0f", b"P5\n# ten bits\n2 1 1023 \0\0\x03\xff":
        assert vision.Decode(mode="gray")(data).ravel().tolist() == [0, 255]


@pytest.mark.parametrize("mode", ["rgb", "gray", "unchanged"])
def test_cmyk_jpeg(mode):
    buffer = io.BytesIO()
    Image.new("RGB", (16, 16), (200, 100, 50)).convert("CMYK").save(buffer, "JPEG", quality=100)
    expected = [124] if mode == "gray" else [200, 100, 50]
    assert np.abs(vision.Decode(mode=mode)(buffer.getvalue())[8, 8] - np.array(expected)).max() <= 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(kind, orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    data = encode(IMAGE, kind, exif=tags)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    assert_same(vision.Decode()(data), upright)
    assert vision.Decode(mode="gray")(data).shape == (upright.height, upright.width, 1)
    assert_same(vision.Decode(apply_exif=False)(data), vision.Decode()(encode(IMAGE, kind)))


@pytest.mark.parametrize(
    ("min_size", "divisor"), [(1, 8), (5, 8), (6, 4), (20, 2), (21, 1), (99, 1)]
)
def test_min_size_equals_pillows_draft(min_size, divisor):
    reduced = Image.open(io.BytesIO(JPEG))
    reduced.draft("RGB", (56 // divisor, 40 // divisor))
    assert_same(vision.Decode(min_size=min_size)(JPEG), reduced)


def test_min_size_fuses_to_the_same_pixels(folder):
    decode, crop = vision.Decode(min_size=9), vision.CenterCrop(8)
    source = ds.ImageFolderDataset(str(folder), shuffle=False)
    fused = source.map([decode, crop, vision.HWC2CHW()], "image")
    for row, encoded in zip(rows(fused), rows(source), strict=True):
        assert_same(row["image"], crop(decode(encoded["image"])).transpose(2, 0, 1))


@pytest.mark.parametrize(("mode", "channels"), [("gray", 1), ("unchanged", 3)])
def test_other_modes_in_a_pipeline(folder, mode, channels):
    ops = [vision.Decode(mode=mode), vision.Resize((8, 8)), vision.ToTensor()]
    data = ds.ImageFolderDataset(str(folder)).map(ops, "image").batch(14)
    assert rows(data)[0]["image"].shape == (14, channels, 8, 8)


@pytest.mark.parametrize(
    "options", [{"mode": "bgr"}, {"min_size": 0}, {"mode": "index", "min_size": 8}]
)
def test_wrong_arguments(options):
    with pytest.raises(ValueError, match=r"mode|min_size"):
        vision.Decode(**options)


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


def with_bytes_after(data, start, skip, new):
    at = data.index(start) + len(start) + skip
    return data[:at] + new + data[at + len(new) :]


ADOBE = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\x07"
UNUSUAL = with_unusual_sampling(np.random.default_rng(0))
QUIRKS = {
    "JFIF version": with_bytes_after(JPEG, b"JFIF\0", 0, b"\x02"),
    "scan parameters": with_bytes_after(JPEG, b"\xff\xda", 9, bytes(3)),
    "Adobe transform": JPEG[:2] + ADOBE + JPEG[JPEG.index(b"\xff\xdb") :],
    "unusual sampling": UNUSUAL,
    "unusual sampling and padding": UNUSUAL[:-2] + bytes(40) + b"\xff" + UNUSUAL[-2:],
}


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("mode", ["rgb", "gray"])
def test_a_quirk_in_a_jpeg_decodes_and_hides_no_damage(quirk, mode):
    data = QUIRKS[quirk]
    assert_same(vision.Decode()(data), Image.open(io.BytesIO(data)))
    middle = (data.index(b"\xff\xda") + len(data)) // 2
    for damaged in data[:middle] + data[-2:], data[:middle] + data[-60:]:
        with pytest.raises(DecodeError):
            vision.Decode(mode=mode)(damaged)


@pytest.mark.shared
@pytest.mark.parametrize("name", ["2x4", "410", "lossless_huffman__32x32x8_grayscale"])
def test_a_rare_kind_of_jpeg_is_not_padded_up_to_its_end_marker(shared, name):
    data = (shared / f"files/jpeg/{name}.jpg").read_bytes()
    with pytest.raises(DecodeError):
        vision.Decode()(data[: (data.rindex(b"\xff\xda") + len(data)) // 2] + b"\xff\xd9")


def test_flaws_in_a_pngs_metadata_and_cuts_print_nothing(capfd):
    data, profile = encode(IMAGE, "PNG"), b"iCCPname\0\0" + zlib.compress(b"no profile")
    chunk = (len(profile) - 4).to_bytes(4) + profile + zlib.crc32(profile).to_bytes(4)
    assert_same(vision.Decode()(data[:33] + chunk + data[33:]), IMAGE)
    with pytest.raises(DecodeError):
        vision.Decode()(data[:500])
    assert capfd.readouterr().err == ""


def test_unchanged_keeps_a_palettes_transparency():
    buffer = io.BytesIO()
    Image.fromarray(IMAGE).quantize(8).save(buffer, "PNG", transparency=3, dpi=(9, 9))
    expected = Image.open(buffer).convert("RGBA")
    assert_same(vision.Decode(mode="unchanged")(buffer.getvalue()), expected)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_mutated_files_give_pixels_or_a_decode_error():
    cases = itertools.islice(fuzz_decode.cases(fuzz_decode.seeds(), seed=0), 3000)
    counts = Counter((kind, fuzz_decode.outcome(decode, data)) for kind, decode, data in cases)
    assert set(counts) == set(itertools.product(KINDS, ["decoded", "refused"]))


@pytest.mark.parametrize(("mode", "count"), [("SKIP", 3), ("REPLACE", 5)])
def test_damaged_pictures_are_left_out_only_on_request_and_counted(mode, count):
    files = [JPEG, JPEG[:700], JPEG, JPEG[:900] + JPEG[-2:], JPEG]
    data = ds.NumpySlicesDataset({"image": files}, shuffle=False).map(vision.Decode())
    with pytest.raises(DecodeError):
        rows(data)
    config.set_error_samples_mode(config.ErrorSamplesMode[mode])
    iterator = data.create_tuple_iterator(num_epochs=1, output_numpy=True)
    assert_same([image for (image,) in iterator], [with_opencv(JPEG)] * count)
    assert len(iterator.stats()["skipped" if mode == "SKIP" else "replaced"]) == 2


def test_a_failed_decode_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [JPEG[:700], JPEG, encode(IMAGE, "PNG")[:700], b"text"]
    data = ds.NumpySlicesDataset({"image": files}, shuffle=False).map(vision.Decode())
    with pytest.raises(DecodeError):
        rows(data)
    config.set_error_samples_mode(config.ErrorSamplesMode.SKIP)
    assert len(rows(data)) == 1
    assert os.listdir() == []


@pytest.mark.parametrize("mode", ["rgb", "gray"])
@pytest.mark.parametrize(
    ("role", "value"),
    [
        (roles.Boxes(), np.float32([[8, 8, 16, 16]])),
        (roles.Keypoints(), np.float32([[8, 8]])),
        (roles.Mask(), IMAGE[..., 0]),
    ],
)
def test_min_size_does_not_part_an_image_from_its_annotations(role, value, mode):
    data = ds.NumpySlicesDataset({"image": [JPEG], "other": [value]}).with_roles(other=role)
    with pytest.raises(ValueError, match="min_size"):
        data.map([vision.Decode(mode=mode, min_size=5), vision.Resize(5)], ["image", "other"])


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("mode", ["rgb", "unchanged"])
@pytest.mark.parametrize("pillow_pads", [False, True])
@pytest.mark.parametrize("options", [{"progressive": True}, *({"kind": kind} for kind in KINDS)])
def test_a_cut_file_raises_wherever_it_ends(options, pillow_pads, mode, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", pillow_pads)
    data = encode(IMAGE, **options)
    for size in range(0, len(data) - 16, 13):
        with pytest.raises(DecodeError):
            vision.Decode(mode=mode)(data[:size])


def test_the_bytes_decide_and_errors_name_the_file(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.JPG").write_bytes(encode(IMAGE, "PNG"))
    assert_same(rows(ds.ImageFolderDataset(str(tmp_path), decode=True))[0]["image"], IMAGE)
    (tmp_path / "a/2.png").write_bytes(JPEG[:700])
    with pytest.raises(DecodeError, match=r"2\.png.*JPEG ends early"):
        rows(ds.ImageFolderDataset(str(tmp_path), decode=True))


@pytest.mark.parametrize(
    "options",
    [
        *({"kind": kind} for kind in KINDS),
        {"kind": "WEBP", "lossless": True},
        {"kind": "WEBP", "xmp": b"extended"},
        {"kind": "TIFF", "big_tiff": True},
    ],
)
def test_the_pixel_limit_comes_before_any_decoder(options, monkeypatch):
    data = encode(IMAGE, **options)
    config.set_max_image_pixels(40 * 56)
    assert vision.Decode()(data).shape == (40, 56, 3)
    config.set_max_image_pixels(config.get_max_image_pixels() - 1)
    for decoder in "cv2.imdecode", "simplejpeg.decode_jpeg", "PIL.Image.Image.load":
        monkeypatch.delattr(decoder)
    with pytest.raises(DecodeError, match=r"56x40 is over the limit.*set_max_image_pixels"):
        vision.Decode()(data)


def test_pillows_own_limit(monkeypatch):
    tiff, gif = encode(IMAGE, "TIFF"), encode(IMAGE, "GIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_same(vision.Decode()(tiff), IMAGE)
    with pytest.raises(DecodeError, match="MAX_IMAGE_PIXELS"):
        vision.Decode()(gif)


def test_a_huge_size_is_refused_before_decoding():
    at = JPEG.index(b"\xff\xc0") + 5
    with pytest.raises(DecodeError, match="over the limit"):
        vision.Decode()(JPEG[:at] + b"\xff" * 4 + JPEG[at + 4 :])


def huge(kind):
    """A small file whose header states more than 2^30 pixels."""
    side, data = 60_000, encode(IMAGE, kind, **{"xmp": b"extended"} if kind == "WEBP" else {})
    if kind == "TIFF":
        for tag in b"\0\1\4\0\1\0\0\0", b"\1\1\4\0\1\0\0\0":
            data = with_bytes_after(data, tag, 0, side.to_bytes(4, "little"))
        return data
    start, skip, size = {
        "JPEG": (b"\xff\xc0", 3, side.to_bytes(2)),
        "PNG": (b"IHDR", 0, side.to_bytes(4)),
        "AVIF": (b"ispe", 4, side.to_bytes(4)),
        "WEBP": (b"VP8X", 8, side.to_bytes(3, "little")),
        "BMP": (b"BM", 16, side.to_bytes(4, "little")),
        "GIF": (b"GIF", 3, side.to_bytes(2, "little")),
        "PPM": (b"P6", 0, b" 60000"),
    }[kind]
    return with_bytes_after(data, start, skip, size * 2 + b" 255 " * (kind == "PPM"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_the_pixel_limit_refuses_under_a_memory_cap(tmp_path):
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from minddata import DecodeError, vision
for path in sys.argv[1:]:
    try:
        vision.read_image(path)
    except DecodeError as error:
        print(error)
"""
    for kind in KINDS:
        (tmp_path / kind).write_bytes(huge(kind))
    command = [sys.executable, "-c", script, *(tmp_path / kind for kind in KINDS)]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each sets buffers aside
    errors = subprocess.check_output(command, text=True, env=one_thread).splitlines()
    assert len(errors) == len(KINDS)
    # libavif has a lower limit of its own.
    assert all("over the limit" in error or "AVIF" in error for error in errors), errors


@pytest.mark.shared
@pytest.mark.parametrize("mode", ["rgb", "gray", "unchanged"])
def test_damaged_files(shared, mode):
    paths = sorted((shared / "files/damaged").iterdir())
    refused = []
    for path in paths:
        try:
            vision.Decode(mode=mode)(path.read_bytes())
        except DecodeError:
            refused.append(path)
    assert len(refused) == 12
    assert refused == [path for path in paths if not path.name.startswith("benign")]


@pytest.mark.shared
def test_every_kind_of_jpeg_raises_when_cut(shared):
    paths = sorted((shared / "files/jpeg").glob("*.jpg"))
    assert len(paths) > 50
    for path in paths:
        data = path.read_bytes()
        last_scan = data.rindex(b"\xff\xda")
        for size in last_scan, (last_scan + len(data)) // 2:
            with pytest.raises(DecodeError):
                vision.Decode()(data[:size])


def as_rgb(pixels):
    return (pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., [0, 0, 0]]) * np.float32(
        255 / np.iinfo(pixels.dtype).max
    )


@pytest.mark.shared
@pytest.mark.parametrize(("mode", "least"), [("rgb", 324), ("unchanged", 323)])
def test_public_pictures_are_right_or_refused(shared, mode, least):
    expected = np.load(shared / "files/expected.npz")
    names = [key.removesuffix(":shape") for key in expected if key.endswith(":shape")]
    wrong, refused = [], []
    for name in names:
        try:
            pixels = vision.Decode(mode=mode)((shared / "files" / name).read_bytes())
        except DecodeError:
            refused.append(name)
            continue
        thumb = cv2.resize(as_rgb(pixels), (16, 16), interpolation=cv2.INTER_AREA)
        wanted = expected[f"{name}:thumb"]
        has_shape = pixels.shape[:2] == tuple(expected[f"{name}:shape"][:2])
        if not has_shape or np.abs(thumb - wanted).max() > 2:
            wrong.append(name)
    assert wrong == []
    assert len(names) - len(refused) >= least, refused
