"""The hand-off to PyTorch. Importing this imports torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from minddata.core.column import Column
from minddata.core.roles import ClassLabel, Mask
from minddata.dataset.inspection import Inspection
from minddata.dataset.iterators import TupleIterator
from minddata.dataset.state import with_shards
from minddata.dataset.torch_devices import Parcel, courier, each_leaf
from minddata.ops.pictures import user_arrays
from minddata.plan.batches import Batching

if TYPE_CHECKING:
    from minddata.dataset.outputs import Outputs


class TorchLoader(TupleIterator):
    """Lists of torch tensors, where a `DataLoader` stood. Text comes as Python strings."""

    def __init__(self, source: Outputs, device: Any) -> None:
        super().__init__(source._plan, source._epochs, num_epochs=-1, output_numpy=True)
        self._source, self._pack = source, courier(device)
        self.set_epoch = source.set_epoch

    def __len__(self) -> int:
        return len(self._source)

    @property
    def sampler(self) -> TorchLoader:
        """For scripts that call `loader.sampler.set_epoch`."""
        return self

    @property
    def batch_size(self) -> int:
        return self._source.get_batch_size()

    @cached_property
    def dataset(self) -> Inspection:
        """The rows of all ranks before batching, so that its length is what torch's would be."""
        plan = self._source._plan
        rows = [plan, *(node.child for node in plan.walk() if isinstance(node, Batching))][-1]
        return Inspection(with_shards(rows, num_shards=1, shard_id=0))

    def _finish(self) -> Mapping[str, Callable[[Column], Column]]:
        return {
            name: partial(
                _packed,
                self._pack,
                partial(_tensor, isinstance(field.role, ClassLabel | Mask), self._plan.batch_depth),
            )
            for name, field in self._plan.schema.items()
        }

    def _as_rows(self, columns: Sequence[Sequence[Parcel]]) -> list[list[Any]]:
        rows = super()._as_rows([[parcel.receive() for parcel in values] for values in columns])
        if self._run and (upcoming := self._run.peek()):  # it travels while these are used
            following: Any = upcoming.columns.values()
            for parcel in chain.from_iterable(following):
                parcel.send()
        return rows


def _packed(pack: Callable[[Any], Any], convert: Callable[[Any], Any], values: Column) -> Column:
    return [pack(each_leaf(convert, value)) for value in user_arrays(values)]


def _tensor(holds_classes: bool, batch_depth: int, value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind not in "biuf":
        return value.tolist()
    # torch's losses take classes as int64. Narrow integers with axes of their own are pixels.
    if value.dtype.kind in "iu" and value.itemsize < 8:
        is_target = holds_classes or value.itemsize == 4 or value.ndim <= batch_depth
        value = value.astype(np.int64) if is_target else value
    return torch.from_numpy(value)
