"""Load, transform and export vision datasets."""

from minddata import config, transforms, vision
from minddata.core.dtype import DataType
from minddata.core.errors import DecodeError, PipelineError, ReadError
from minddata.core.layout import Layout
from minddata.core.tensor import Tensor
from minddata.dataset.dataset import Dataset
from minddata.sources.image_folder import ImageFolderDataset
from minddata.sources.numpy_slices import NumpySlicesDataset
from minddata.sources.stored import ArrowDataset, ParquetDataset

__all__ = [
    "ArrowDataset",
    "DataType",
    "Dataset",
    "DecodeError",
    "ImageFolderDataset",
    "Layout",
    "NumpySlicesDataset",
    "ParquetDataset",
    "PipelineError",
    "ReadError",
    "Tensor",
    "config",
    "transforms",
    "vision",
]
