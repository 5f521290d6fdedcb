"""Records `mindspore.npz` from MindSpore 2.10. Run it from the repository root, with its Python:

python -m tests.vectors.geometric.record
"""

from pathlib import Path

import numpy as np
from PIL import Image

FILE = Path(__file__).with_name("mindspore.npz")
CORNERS, MOVED = [[0, 0], [20, 0], [20, 13], [0, 13]], [[2, 1], [18, 2], [19, 12], [1, 10]]
ALL = ("rgb", "grey", "rgba", "uint16", "float32")


def inputs():
    """Waves, so that a half-pixel shift shows, and a rounded weight does not."""
    ys, xs = np.mgrid[:14, :21]
    waves = [np.sin(xs / (2 + c) + c) * np.cos(ys / (5 - c)) for c in range(4)]
    rgba = (np.dstack(waves) * 110 + 125).astype(np.uint8)
    rgb = rgba[..., :3].copy()
    boxes = np.float32([[2, 3, 10, 8, 7], [14, 1, 6, 4, 9]])
    return {
        "rgb": (rgb,),
        "grey": (rgb[..., 0].copy(),),
        "rgba": (rgba,),
        "uint16": (rgb.astype(np.uint16),),
        "float32": (rgb.astype(np.float32),),
        "batch": (np.stack([rgb, 255 - rgb]),),
        "pil": (Image.fromarray(rgb),),
        "boxes": (rgb, boxes),
    }


def cases(v):
    """Name: (op of the module `v`, its inputs, whether the bits are equal)."""
    linear, cubic, rgb, boxes = v.Inter.BILINEAR, v.Inter.BICUBIC, ("rgb",), ("boxes",)
    pinned = (25, 25), (0.1, 0.1, -0.2, -0.2), (1.3, 1.3), (10, 10, 20, 20)
    return {
        "affine": (v.Affine(25, (0.1, -0.2), 1.3, (10, 20), linear), (*ALL, "pil"), False),
        "affine_nearest": (v.Affine(-17, (0, 0), 0.8, 5, fill_value=(9, 99, 199)), rgb, False),
        "affine_cubic": (v.Affine(8, (0, 0.1), 1, 0, cubic, 50), rgb, False),
        "random_affine": (v.RandomAffine(*pinned, linear), rgb, False),
        "rotate": (v.Rotate(31, linear), (*ALL, "batch"), False),
        "rotate_expand": (v.Rotate(-50, expand=True, fill_value=77), rgb, False),
        "rotate_center": (v.Rotate(20, linear, True, (5, 7)), rgb, False),
        "rotate_quarter": (v.Rotate(90, expand=True), rgb, True),
        "random_rotation": (v.RandomRotation((33, 33), linear, True), rgb, False),
        "perspective": (v.Perspective(CORNERS, MOVED), ALL, False),
        "random_perspective": (v.RandomPerspective(0.0, 1.0), ("pil",), False),
        "crop": (v.Crop((2, 3), (5, 7)), (*ALL, "pil"), True),
        "center_crop": (v.CenterCrop((5, 8)), ("rgb", "batch", "pil"), True),
        "resized_crop": (v.ResizedCrop(1, 2, 9, 12, 7), ALL[:3], True),
        "resize": (v.Resize(9), ("rgb", "batch", "pil"), True),
        "resize_nearest": (v.Resize((9, 25), v.Inter.NEAREST), rgb, True),
        "resize_area": (v.Resize((6, 8), v.Inter.AREA), rgb, True),
        "resize_cubic": (v.Resize((6, 8), cubic), rgb, False),
        "pad": (v.Pad((1, 2, 3, 0), padding_mode=v.Border.REFLECT), rgb, True),
        "pad_to_size": (v.PadToSize((17, 24), fill_value=(1, 2, 3)), rgb, True),
        "pad_to_size_at": (v.PadToSize(23, (0, 2), 0, v.Border.EDGE), ("grey",), True),
        "horizontal_flip": (v.HorizontalFlip(), ("grey",), True),
        "vertical_flip": (v.VerticalFlip(), ("grey",), True),
        "five_crop": (v.FiveCrop((3, 4)), ("pil",), True),
        "ten_crop": (v.TenCrop((3, 4)), ("pil",), True),
        "ten_crop_vertical": (v.TenCrop((3, 4), True), ("pil",), True),
        "patches_pad": (v.SlicePatches(3, 2, fill_value=9), ("rgb", "grey"), True),
        "patches_drop": (v.SlicePatches(3, 2, v.SliceMode.DROP), rgb, True),
        "resize_boxes": (v.ResizeWithBBox((7, 30)), boxes, False),
        "flip_boxes": (v.RandomHorizontalFlipWithBBox(1.0), boxes, True),
        "vertical_flip_boxes": (v.RandomVerticalFlipWithBBox(1.0), boxes, True),
        "crop_boxes": (v.RandomCropWithBBox((16, 25), (2, 1)), boxes, True),
        "resized_crop_boxes": (v.RandomResizedCropWithBBox(7, (1, 1), (1.5, 1.5)), boxes, False),
        "box_augment": (v.BoundingBoxAugment(v.HorizontalFlip(), 1), boxes, True),
        "box_augment_resized": (v.BoundingBoxAugment(v.Crop((0, 0), 3), 1), boxes, True),
    }


def outputs(op, kind):
    result = op(*inputs()[kind])
    return [np.asarray(each) for each in (result if isinstance(result, tuple | list) else [result])]


def draws(v, count):
    """Name: `count` draws of one figure that shows what a random op did."""
    ys, xs = np.mgrid[:40, :60].astype(np.float32)
    places = np.dstack([xs, ys, ys])
    white = Image.new("L", (60, 40), 255)
    noise = np.random.default_rng(0).integers(0, 256, (14, 21, 3), np.uint8)
    linear = v.Inter.BILINEAR

    def slope(image):
        return image[20, 33, 1] - image[20, 27, 1]

    figures = {
        "rotation": (v.RandomRotation((-20, 50), linear), (places,), slope),
        "affine_angle": (v.RandomAffine(30, resample=linear), (places,), slope),
        "affine_shift": (
            v.RandomAffine(0, (-0.1, 0.3), resample=linear),
            (places,),
            lambda image: image[20, 30, 0],
        ),
        "affine_scale_shear": (
            v.RandomAffine(0, None, (0.7, 1.4), 20, linear),
            (places,),
            lambda image: image[26, 36, 0],
        ),
        "perspective": (v.RandomPerspective(0.6, 0.7), (white,), lambda p: np.mean(p).round(-1)),
        "resize": (v.RandomResize(9), (noise,), lambda image: image.std().round()),
        "crop": (v.RandomCrop(9), (places,), lambda image: image[0, 0].sum()),
        "resized_crop": (v.RandomResizedCrop(8), (places,), lambda image: np.ptp(image[..., 0])),
        "box_augment": (
            v.BoundingBoxAugment(v.HorizontalFlip(), 0.3),
            (noise, inputs()["boxes"][1]),
            lambda result: (result[0] != noise).sum(),
        ),
    }
    return {
        name: np.sort(np.float16([figure(op(*given)) for _ in range(count)]))
        for name, (op, given, figure) in figures.items()
    }


if __name__ == "__main__":
    from mindspore.dataset import vision

    arrays = {f"draws.{name}": values for name, values in draws(vision, 2000).items()}
    for name, (op, kinds, _) in cases(vision).items():
        for kind in kinds:
            arrays |= {f"{name}.{kind}.{i}": each for i, each in enumerate(outputs(op, kind))}
    np.savez_compressed(FILE, **arrays)
