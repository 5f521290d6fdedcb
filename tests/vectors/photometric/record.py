"""Records what MindSpore 2.10 gives for the calls below, which tests/test_photometric*.py repeat.

Run it with an interpreter that has MindSpore. It writes recorded.npz, inputs included.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

RECORDED = Path(__file__).with_name("recorded.npz")
STATISTICS = "[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]"
_FROM_COLOUR = ["RGB2RGBA", "RGB2BGRA", "RGB2BGR", "BGR2GRAY", "RGB2GRAY"]
_FROM_RGBA = ["RGBA2RGB", "RGBA2BGR", "RGBA2BGRA", "BGRA2GRAY", "RGBA2GRAY"]

# Each op with the inputs on which it must give the same bits.
EQUAL = {
    "AdjustBrightness(1.5)": "rgb grey plane",
    "AdjustBrightness(0.37)": "rgb",
    "AdjustSharpness(0.0)": "rgb grey rgba",
    "AdjustSharpness(2.0)": "rgb",
    "Equalize()": "rgb grey plane pil",
    "Invert()": "rgb pil",
    "Posterize(3)": "rgb grey pil",
    "Posterize(0)": "rgb",
    "Solarize(100.5)": "rgb grey pil",
    "Solarize((100, 150))": "rgb",
    "Erase(2, 9, 5, 12, (7, 8, 9))": "rgb deep floats pil",
    # With is_hwc, MindSpore puts all the zeros after the last pixel.
    f"NormalizePad({STATISTICS}, 'float32', False)": "chw",
    "ToNumpy()": "pil",
    "ToPIL()": "rgb plane rgba",
    "ToType(np.float32)": "rgb",
    "RandomAdjustSharpness(2.0, 1.0)": "rgb",
    "RandomEqualize(1.0)": "rgb",
    "RandomInvert(1.0)": "rgb",
    "RandomPosterize((3, 3))": "rgb",
    "RandomSolarize((100, 100))": "rgb",
    "RandomLighting(0.0)": "rgb",
    "RandomSelectSubpolicy([[(Invert(), 1.0), (Equalize(), 0.0), (Posterize(2), 1.0)]])": "rgb",
    **{f"ConvertColor(ConvertMode.COLOR_{m})": "rgb" for m in _FROM_COLOUR[:3]},
    **{f"ConvertColor(ConvertMode.COLOR_{m})": "rgba" for m in _FROM_RGBA[:3]},
    **{f"ConvertColor(ConvertMode.COLOR_GRAY2{m})": "plane" for m in ["RGB", "RGBA"]},
}
# And those on which it must come within one level on average.
CLOSE = {
    "AdjustBrightness(1.3)": "deep floats pil",
    "AdjustContrast(1.4)": "rgb deep floats pil",
    "AdjustGamma(0.6)": "rgb grey floats frames pil",
    "AdjustGamma(2.0, 1.2)": "rgb",
    "AdjustHue(0.2)": "rgb pil",
    "AdjustHue(-0.5)": "rgb pil",
    "AdjustSaturation(1.6)": "rgb deep floats pil",
    "AdjustSharpness(1.7)": "rgb deep floats pil",
    "AutoContrast()": "rgb grey pil",
    "AutoContrast(8.0, [21, 22, 100])": "rgb pil",
    "GaussianBlur(5)": "rgb grey rgba deep floats pil",
    "GaussianBlur((3, 7))": "rgb",
    "GaussianBlur((3, 7), (1.0, 2.0))": "rgb",
    "Grayscale()": "pil",
    "Grayscale(3)": "pil",
    "RgbToHsv()": "chw",
    "RgbToHsv(True)": "floats frames",
    "HsvToRgb()": "chw",
    "HsvToRgb(True)": "floats",
    "LinearTransformation(np.tri(576) / 576, np.linspace(0, 1, 576))": "chw",
    f"NormalizePad({STATISTICS}, 'float16', False)": "chw",
    "RandomAutoContrast(3.0, None, 1.0)": "rgb",
    "RandomColor((0.4, 0.4))": "rgb pil",
    "RandomColorAdjust(brightness=(0.7, 0.7))": "rgb pil",
    "RandomColorAdjust(contrast=(0.7, 0.7))": "rgb",
    "RandomColorAdjust(saturation=(0.7, 0.7))": "rgb",
    "RandomColorAdjust(hue=(0.1, 0.1))": "rgb",
    "RandomGrayscale(1.0)": "pil",
    "RandomSharpness((0.3, 0.3))": "rgb pil",
    **{f"ConvertColor(ConvertMode.COLOR_{m})": "rgb" for m in _FROM_COLOUR[3:]},
    **{f"ConvertColor(ConvertMode.COLOR_{m})": "rgba" for m in _FROM_RGBA[3:]},
}
# Policies, for which every different output is recorded.
OUTCOMES = ["RandAugment(1, 9)", "RandAugment(1, 30, fill_value=99)", "TrivialAugmentWide(2)"]

DRAWS = 3000
_FLAT = np.full((1, 1, 3), (150, 100, 60), np.uint8)
_RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16, 1).repeat(3, 2)
_DOT = np.pad(np.full((1, 1, 3), 130, np.uint8), [(1, 1), (1, 1), (0, 0)])
_BATCH = [np.arange(8, dtype="f4").repeat(400).reshape(8, 20, 20, 1), np.eye(8, dtype="f4")]


def _zeros(plane):
    ys, xs = np.nonzero(plane == 0)
    return [len(ys), ys.min(), xs.min(), np.ptp(ys), np.ptp(xs)] if len(ys) else [0] * 5


def _changed(image):
    levels = np.flatnonzero(image[..., 0] != _RAMP[..., 0])
    return [levels.min(), levels.max()]


def _mixed(batch):
    return [batch[1][0, 0].round(3), batch[1][5, 5].round(3), batch[0][2].mean().round(3)]


# Random ops, each with its input and the numbers whose distributions are compared.
DISTRIBUTIONS = {
    "RandomInvert(0.3)": ([_FLAT], np.ravel),
    "RandomEqualize(0.7)": ([_RAMP // 2], np.max),
    "RandomAutoContrast(prob=0.2)": ([_RAMP // 2], lambda x: x.max() > 200),
    "RandomAdjustSharpness(0.0, 0.6)": ([_DOT], np.max),
    "RandomGrayscale(0.3)": ([Image.fromarray(_FLAT)], lambda x: np.ptp(np.asarray(x))),
    "RandomPosterize((2, 5))": ([_RAMP], np.max),
    "RandomSolarize((100, 150))": ([_RAMP], _changed),
    "RandomColor((0.2, 1.7))": ([_FLAT], np.ravel),
    "RandomSharpness((0.2, 1.7))": ([_DOT], np.max),
    "RandomColorAdjust(0.4, 0.5, 0.6, 0.1)": ([_FLAT], np.ravel),
    "RandomLighting(0.5)": ([_FLAT], lambda x: [*x.ravel(), x.item(0) - x.item(2)]),
    "CutOut(6)": ([np.ones((20, 12, 3), np.uint8)], lambda x: _zeros(x[..., 0])),
    "RandomErasing(0.8)": ([np.ones((3, 30, 40), np.float32)], lambda x: _zeros(x[0])),
    "UniformAugment([Invert(), Posterize(2), AdjustBrightness(0.5)])": ([_FLAT], np.ravel),
    "RandomSelectSubpolicy([[(Invert(), 0.3), (Posterize(2), 0.6)], [(Solarize(90), 0.8)]])": (
        [_FLAT],
        np.ravel,
    ),
    "MixUp(8, 0.4)": (_BATCH, _mixed),
    "MixUpBatch(2.0)": (_BATCH, _mixed),
    "CutMixBatch(ImageBatchFormat.NHWC, 1.0, 0.7)": (_BATCH, _mixed),
}


def build(vision, text):
    return eval(text, vars(vision) | {"np": np})


def inputs(rgb):
    floats = rgb.astype(np.float32) / 255
    return {
        "rgb": rgb,
        "grey": rgb[..., 1].copy(),
        "plane": rgb[..., 1:2].copy(),
        "rgba": np.dstack([rgb, rgb[::-1, :, 0]]),
        "deep": rgb.astype(np.uint16) * 257,
        "floats": floats,
        "chw": floats.transpose(2, 0, 1).copy(),
        "frames": np.stack([rgb[:6], rgb[6:]]),
        "pil": Image.fromarray(rgb),
    }


def samples(vision, text):
    """Sorted, as (numbers, DRAWS)."""
    op, (values, describe) = build(vision, text), DISTRIBUTIONS[text]
    drawn = [describe(op(*(value.copy() for value in values))) for _ in range(DRAWS)]
    return np.sort(np.array(drawn, np.float32).reshape(DRAWS, -1).T)


def main():
    from mindspore.dataset import vision

    rng = np.random.default_rng(0)
    rgb = cv2.resize(rng.integers(10, 220, (4, 5, 3), np.uint8), (16, 12))
    rgb += rng.integers(0, 16, rgb.shape, np.uint8)
    arrays = {"rgb": rgb}
    for text, names in [*EQUAL.items(), *CLOSE.items()]:
        for name in names.split():
            arrays[f"{text} {name}"] = np.asarray(build(vision, text)(inputs(rgb)[name]))
    for text in OUTCOMES:
        op = build(vision, text)
        arrays[text] = np.unique([op(rgb) for _ in range(DRAWS)], axis=0)
    for text in DISTRIBUTIONS:
        arrays[text] = samples(vision, text)[:, 5::10]
    np.savez_compressed(RECORDED, **arrays)


if __name__ == "__main__":
    main()
