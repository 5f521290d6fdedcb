"""Ops that change the values of pixels."""

from minddata.vision.photometric.convert import HWC2CHW, Normalize, Rescale, ToTensor

__all__ = ["HWC2CHW", "Normalize", "Rescale", "ToTensor"]
