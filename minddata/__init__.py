"""Load, transform and export vision datasets."""

from minddata import config, preprocess, roles, transforms, vision
from minddata.core.dtype import DataType
from minddata.core.errors import DecodeError, PipelineError, ReadError, ResumeError
from minddata.core.layout import Layout
from minddata.core.tensor import Tensor
from minddata.dataset.cache import DatasetCache
from minddata.dataset.dataset import Dataset, zip
from minddata.dataset.samplers import (
    DistributedSampler,
    PKSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    SubsetSampler,
    WeightedRandomSampler,
)
from minddata.order.sampling import Shuffle
from minddata.plan.batches import BatchInfo
from minddata.sources.cifar import Cifar10Dataset, Cifar100Dataset
from minddata.sources.coco import CocoDataset
from minddata.sources.csv_files import CSVDataset
from minddata.sources.fake_images import FakeImageDataset
from minddata.sources.generator import GeneratorDataset
from minddata.sources.image_folder import ImageFolderDataset
from minddata.sources.manifest import ManifestDataset
from minddata.sources.mnist import FashionMnistDataset, KMnistDataset, MnistDataset
from minddata.sources.numpy_slices import NumpySlicesDataset, PaddedDataset
from minddata.sources.records import MindDataset, TFRecordDataset, WebDataset
from minddata.sources.schema import Schema
from minddata.sources.stored import ArrowDataset, ParquetDataset
from minddata.sources.voc import VOCDataset

__all__ = [
    "ArrowDataset",
    "BatchInfo",
    "CSVDataset",
    "Cifar10Dataset",
    "Cifar100Dataset",
    "CocoDataset",
    "DataType",
    "Dataset",
    "DatasetCache",
    "DecodeError",
    "DistributedSampler",
    "FakeImageDataset",
    "FashionMnistDataset",
    "GeneratorDataset",
    "ImageFolderDataset",
    "KMnistDataset",
    "Layout",
    "ManifestDataset",
    "MindDataset",
    "MnistDataset",
    "NumpySlicesDataset",
    "PKSampler",
    "PaddedDataset",
    "ParquetDataset",
    "PipelineError",
    "RandomSampler",
    "ReadError",
    "ResumeError",
    "Sampler",
    "Schema",
    "SequentialSampler",
    "Shuffle",
    "SubsetRandomSampler",
    "SubsetSampler",
    "TFRecordDataset",
    "Tensor",
    "VOCDataset",
    "WebDataset",
    "WeightedRandomSampler",
    "config",
    "preprocess",
    "roles",
    "transforms",
    "vision",
    "zip",
]
