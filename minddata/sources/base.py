"""What the public source classes share."""

from minddata.core import check
from minddata.dataset.dataset import Dataset
from minddata.order.sampling import Sampling
from minddata.plan.nodes import Read
from minddata.plan.source import Source


class SourceDataset(Dataset):
    def __init__(
        self, source: Source, sampling: Sampling, num_parallel_workers: int | None
    ) -> None:
        check.workers(num_parallel_workers)  # reading always has all of the iterator's threads
        super().__init__(Read(source, sampling, tuple(source.schema)))


def refuse_unsupported(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"{name} is not supported")
