"""OpenVINO's PrePostProcessor, around any callable: one definition for training and inference."""

from minddata.kernels.taps import ResizeAlgorithm
from minddata.preprocess.builder import PrePostProcessor
from minddata.preprocess.formats import ColorFormat
from minddata.preprocess.geometry import PaddingMode
from minddata.preprocess.info import (
    InputInfo,
    InputTensorInfo,
    ModelInfo,
    OutputInfo,
    PostProcessSteps,
    PreProcessSteps,
    TensorInfo,
)
from minddata.preprocess.model import Model
from minddata.preprocess.port import Port

__all__ = [
    "ColorFormat",
    "InputInfo",
    "InputTensorInfo",
    "Model",
    "ModelInfo",
    "OutputInfo",
    "PaddingMode",
    "Port",
    "PostProcessSteps",
    "PrePostProcessor",
    "PreProcessSteps",
    "ResizeAlgorithm",
    "TensorInfo",
]
