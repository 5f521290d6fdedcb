"""What transforms.py times: each op as we, MindSpore and torchvision write it.

The expressions see the library's own names, and those of `names`.
"""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

SIZES = {"32x32": (32, 32), "224x224": (224, 224), "1080p": (1080, 1920)}


class Case(NamedTuple):
    ours: str
    torchvision: str | None = None
    input: str = "image"
    mindspore: str | None = ""
    """Empty if it is written as ours; None if MindSpore lacks it."""
    mindspore_takes_pil: bool = False
    is_uneven: bool = False
    """Whether the cost of a call depends much on its draw."""
    sizes: tuple[str, ...] = tuple(SIZES)


def names(h, w, scratch):
    corners = [[0, 0], [w - 1, 0], [w - 1, h - 1], [0, h - 1]]
    return {
        "np": np,
        "h": h,
        "w": w,
        "part": (h * 3 // 4, w * 3 // 4),
        "small": (224, 224) if h > 224 else (h * 3 // 4, w * 3 // 4),
        "corners": corners,
        "skewed": [[w // 8, h // 16], [w - 1, 0], [w * 7 // 8, h * 7 // 8], [0, h - 1]],
        "MEAN": [123.675, 116.28, 103.53],
        "STD": [58.395, 57.12, 57.375],
        "target": str(Path(scratch, "written")),
    }


def inputs(h, w, scratch):
    """Smooth colours with some grain, which compress about as a photo does."""
    rng = np.random.default_rng(0)
    smooth = Image.fromarray(rng.integers(20, 220, (12, 12, 3), np.uint8)).resize((w, h))
    image = np.asarray(smooth) // 8 * 7 + rng.integers(4, 16, (h, w, 1), np.uint8)
    Image.fromarray(image).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    (path := Path(scratch, "photo.jpg")).write_bytes(jpeg.getvalue())
    floats = image.astype(np.float32) / 255
    return {
        "image": [image],
        "pil": [Image.fromarray(image)],
        "planes": [np.ascontiguousarray(floats.transpose(2, 0, 1))],
        "jpeg": [np.frombuffer(jpeg.getvalue(), np.uint8).copy()],
        "path": [str(path)],
        "boxes": [image, np.float32([[w // 4, h // 4, w // 2, h // 2]])],
        "batch": [np.stack([floats] * 4), np.eye(4, dtype=np.float32)],
    }


def _function(call):
    return f"lambda x: {call}"


_BOXED = "lambda x, b, op={}: op(x, tv_tensors.BoundingBoxes(b, format='XYWH', canvas_size=(h, w)))"
_NORMALIZE = "Compose([ToDtype(torch.float32), Normalize(MEAN, STD, inplace=True)])"
_CROP = "RandomResizedCrop(small, antialias=False)"
_ALL = [
    # Tone
    Case("AdjustBrightness(1.3)", _function("F.adjust_brightness(x, 1.3)")),
    Case("AdjustGamma(0.7)", _function("F.adjust_gamma(x, 0.7)")),
    Case("AutoContrast()", "F.autocontrast"),
    Case("Equalize()", "F.equalize"),
    Case("Invert()", "F.invert"),
    Case("Posterize(4)", _function("F.posterize(x, 4)")),
    Case("Solarize(128)", _function("F.solarize(x, 128)")),
    Case("RandomAutoContrast(prob=1.0)", "RandomAutocontrast(1.0)"),
    Case("RandomEqualize(1.0)", "RandomEqualize(1.0)"),
    Case("RandomInvert(1.0)", "RandomInvert(1.0)"),
    Case("RandomPosterize((4, 4))", "RandomPosterize(4, 1.0)"),
    Case("RandomSolarize((128, 128))", "RandomSolarize(128, 1.0)"),
    # Colour
    Case("AdjustContrast(1.3)", _function("F.adjust_contrast(x, 1.3)")),
    Case("AdjustHue(0.1)", _function("F.adjust_hue(x, 0.1)")),
    Case("AdjustSaturation(1.3)", _function("F.adjust_saturation(x, 1.3)")),
    Case("RandomColor()", "ColorJitter(saturation=(0.1, 1.9))"),
    Case("RandomColorAdjust(0.4, 0.4, 0.4, 0.1)", "ColorJitter(0.4, 0.4, 0.4, 0.1)"),
    Case("RandomLighting(0.1)"),
    Case("ConvertColor(ConvertMode.COLOR_RGB2BGR)", _function("F.permute_channels(x, [2, 1, 0])")),
    Case("Grayscale()", "Grayscale()", mindspore_takes_pil=True),
    Case("RandomGrayscale(1.0)", "RandomGrayscale(1.0)", mindspore_takes_pil=True),
    Case("RgbToHsv()", input="planes"),
    Case("HsvToRgb()", input="planes"),
    # Filters and erasing
    Case("AdjustSharpness(2.0)", _function("F.adjust_sharpness(x, 2.0)")),
    Case("RandomAdjustSharpness(2.0, 1.0)", "RandomAdjustSharpness(2.0, 1.0)"),
    Case("RandomSharpness()", "RandomAdjustSharpness(1.5, 1.0)"),
    Case("GaussianBlur(5, 1.2)", _function("F.gaussian_blur(x, [5, 5], [1.2, 1.2])")),
    Case(
        "Erase(4, 4, h // 3, w // 3)",
        "lambda x, zero=torch.tensor(0): F.erase(x, 4, 4, h // 3, w // 3, zero)",
    ),
    Case("CutOut(h // 3)"),
    Case("RandomErasing(1.0)", "RandomErasing(1.0)", "planes"),
    # Conversion
    Case("Normalize(MEAN, STD)", _NORMALIZE),
    Case("NormalizePad(MEAN, STD)"),
    Case("Rescale(1 / 255, 0)", "ToDtype(torch.float32, scale=True)"),
    Case("HWC2CHW()"),
    Case("ToTensor()", "ToDtype(torch.float32, scale=True)"),
    Case("ToType(np.float32)", "ToDtype(torch.float32)"),
    Case("ToPIL()", "ToPILImage()"),
    Case("ToNumpy()", "PILToTensor()", "pil"),
    Case(
        "LinearTransformation(np.eye(3072, dtype='f4'), np.ones(3072, 'f4'))",
        "LinearTransformation(torch.eye(3072), torch.ones(3072))",
        "planes",
        sizes=("32x32",),  # at 224x224 the matrix would take 90 GB
    ),
    Case("get_image_size", "F.get_size"),
    Case("get_image_num_channels", "F.get_num_channels"),
    # Batches of 4
    Case("MixUp(4, 1.0)", input="batch"),
    Case("MixUpBatch()", "MixUp()", "batch"),
    Case("CutMixBatch(ImageBatchFormat.NHWC)", "CutMix()", "batch"),
    # Policies
    Case("AutoAugment()", "AutoAugment()", is_uneven=True),
    Case("RandAugment()", "RandAugment()", is_uneven=True),
    Case("TrivialAugmentWide()", "TrivialAugmentWide()", is_uneven=True),
    Case("UniformAugment([Invert(), Equalize(), VerticalFlip()])", is_uneven=True),
    Case("RandomSelectSubpolicy([[(Invert(), 1.0), (Equalize(), 1.0)]])"),
    # Crops, pads and flips
    Case("Crop((2, 2), part)", _function("F.crop(x, 2, 2, *part)")),
    Case("CenterCrop(part)", "CenterCrop(part)"),
    Case("RandomCrop(part)", "RandomCrop(part)"),
    Case("FiveCrop(part)", "FiveCrop(part)", mindspore_takes_pil=True),
    Case("TenCrop(part)", "TenCrop(part)", mindspore_takes_pil=True),
    Case("SlicePatches(2, 2)"),
    Case("Pad(4)", "Pad(4)"),
    Case("PadToSize((h + 8, w + 8))", "Pad(4)"),
    Case("HorizontalFlip()", "F.horizontal_flip"),
    Case("VerticalFlip()", "F.vertical_flip"),
    Case("RandomHorizontalFlip(1.0)", "RandomHorizontalFlip(1.0)"),
    Case("RandomVerticalFlip(1.0)", "RandomVerticalFlip(1.0)"),
    # Resizing
    Case("Resize(small)", "Resize(small, antialias=False)"),
    Case(
        "Resize(small, antialias=True)",
        "Resize(small, antialias=True)",
        mindspore="Resize(small)",
        mindspore_takes_pil=True,
    ),
    Case("RandomResize(small)", is_uneven=True),  # torchvision has no op that draws the filter
    Case(
        "ResizedCrop(2, 2, *part, (h // 2, w // 2))",
        _function("F.resized_crop(x, 2, 2, *part, (h // 2, w // 2), antialias=False)"),
    ),
    Case("RandomResizedCrop(small)", _CROP, is_uneven=True),
    Case(
        "RandomResizedCrop(small, antialias=True)",
        "RandomResizedCrop(small, antialias=True)",
        mindspore="RandomResizedCrop(small)",
        mindspore_takes_pil=True,
        is_uneven=True,
    ),
    Case("LetterBox((h // 2, h // 2))", mindspore=None),
    Case("LimitSize(h // 2)", mindspore=None),
    # Warps
    Case("Rotate(20)", _function("F.rotate(x, 20)")),
    Case("RandomRotation((20, 20))", "RandomRotation((20, 20))"),
    Case(
        "Affine(20, (0.1, 0.1), 1.1, (5, 5))",
        _function("F.affine(x, 20, [w // 10, h // 10], 1.1, [5, 5])"),
    ),
    Case("RandomAffine(20, scale=(0.9, 1.1))", "RandomAffine(20, scale=(0.9, 1.1))"),
    Case("Perspective(corners, skewed)", _function("F.perspective(x, corners, skewed)")),
    Case(
        "RandomPerspective(0.5, 1.0, Inter.BILINEAR)",
        "RandomPerspective(0.5, 1.0)",
        mindspore_takes_pil=True,
    ),
    # With boxes
    Case("BoundingBoxAugment(Invert(), 1.0)", input="boxes"),
    Case("RandomCropWithBBox(part)", _BOXED.format("RandomCrop(part)"), "boxes"),
    Case("RandomHorizontalFlipWithBBox(1.0)", _BOXED.format("RandomHorizontalFlip(1)"), "boxes"),
    Case("RandomVerticalFlipWithBBox(1.0)", _BOXED.format("RandomVerticalFlip(1)"), "boxes"),
    Case("ResizeWithBBox(small)", _BOXED.format("Resize(small, antialias=False)"), "boxes"),
    Case("RandomResizeWithBBox(small)", input="boxes", is_uneven=True),
    Case("RandomResizedCropWithBBox(small)", _BOXED.format(_CROP), "boxes", is_uneven=True),
    # Codecs
    Case("Decode()", _function("io.decode_image(x, 'RGB')"), "jpeg"),
    Case(
        "RandomCropDecodeResize(small)",
        f"lambda x, op={_CROP}: op(io.decode_image(x, 'RGB'))",
        "jpeg",
        is_uneven=True,
    ),
    Case("Encode()", _function("io.encode_jpeg(x, 90)"), mindspore=_function("encode_jpeg(x, 90)")),
    Case("IndexJpeg()", input="jpeg", mindspore=None),
    Case("encode_jpeg", "io.encode_jpeg"),
    Case("encode_png", "io.encode_png"),
    Case("read_file", "io.read_file", "path"),
    Case("read_image", "io.decode_image", "path"),
]
CASES = {
    case.ours.split("(")[0] + " antialiased" * ("antialias=True" in case.ours): case
    for case in _ALL
} | {
    name: Case(_function(f"{name}(target, x)"), _function(f"io.{name}({order})"), input_)
    for name, order, input_ in [
        ("write_file", "target, x", "jpeg"),
        ("write_jpeg", "x, target", "image"),
        ("write_png", "x, target", "image"),
    ]
}
