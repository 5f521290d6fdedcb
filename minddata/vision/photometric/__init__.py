"""Ops that change the values of pixels.

The colour, tone and filter ops take grey, RGB and RGBA images with the channels last, as uint8,
uint16 or floats, and a PIL image gives a PIL image. Leading axes are frames that share one draw.
White is the type's highest value, or 1 for floats. Levels in arguments count out of 255 whatever
the type. Floats are not clipped unless an op says so. Only filters and erasing change alpha.
"""

from minddata.vision.photometric.colour import (
    AdjustContrast,
    AdjustHue,
    AdjustSaturation,
    RandomColor,
    RandomColorAdjust,
    RandomLighting,
)
from minddata.vision.photometric.convert import (
    HWC2CHW,
    Normalize,
    NormalizePad,
    Rescale,
    ToTensor,
    ToType,
)
from minddata.vision.photometric.erase import CutOut, Erase, RandomErasing
from minddata.vision.photometric.filters import (
    AdjustSharpness,
    GaussianBlur,
    RandomAdjustSharpness,
    RandomSharpness,
)
from minddata.vision.photometric.forms import ToNumpy, ToPIL, get_image_num_channels, get_image_size
from minddata.vision.photometric.mix import CutMixBatch, ImageBatchFormat, MixUp, MixUpBatch
from minddata.vision.photometric.spaces import (
    ConvertColor,
    ConvertMode,
    Grayscale,
    HsvToRgb,
    RandomGrayscale,
    RgbToHsv,
)
from minddata.vision.photometric.tone import (
    AdjustBrightness,
    AdjustGamma,
    AutoContrast,
    Equalize,
    Invert,
    Posterize,
    RandomAutoContrast,
    RandomEqualize,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
    Solarize,
)
from minddata.vision.photometric.whiten import LinearTransformation

__all__ = [
    "HWC2CHW",
    "AdjustBrightness",
    "AdjustContrast",
    "AdjustGamma",
    "AdjustHue",
    "AdjustSaturation",
    "AdjustSharpness",
    "AutoContrast",
    "ConvertColor",
    "ConvertMode",
    "CutMixBatch",
    "CutOut",
    "Equalize",
    "Erase",
    "GaussianBlur",
    "Grayscale",
    "HsvToRgb",
    "ImageBatchFormat",
    "Invert",
    "LinearTransformation",
    "MixUp",
    "MixUpBatch",
    "Normalize",
    "NormalizePad",
    "Posterize",
    "RandomAdjustSharpness",
    "RandomAutoContrast",
    "RandomColor",
    "RandomColorAdjust",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomInvert",
    "RandomLighting",
    "RandomPosterize",
    "RandomSharpness",
    "RandomSolarize",
    "Rescale",
    "RgbToHsv",
    "Solarize",
    "ToNumpy",
    "ToPIL",
    "ToTensor",
    "ToType",
    "get_image_num_channels",
    "get_image_size",
]
