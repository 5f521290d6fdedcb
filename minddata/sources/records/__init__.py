"""Files that hold one record after the other: WebDataset, TFRecord and MindRecord."""

from minddata.sources.records.mindrecord import MindDataset
from minddata.sources.records.tfrecord import TFRecordDataset
from minddata.sources.records.webdataset import WebDataset

__all__ = ["MindDataset", "TFRecordDataset", "WebDataset"]
