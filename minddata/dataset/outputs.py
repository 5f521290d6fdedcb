"""The ways to get rows out of a dataset."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from minddata.core import check
from minddata.core.settings import settings
from minddata.dataset.inspection import Inspection
from minddata.dataset.iterators import DictIterator, TupleIterator
from minddata.engine.run import Span
from minddata.export.files import export
from minddata.export.job import MAX_FILES
from minddata.export.records import Records
from minddata.plan.nodes import Select
from minddata.plan.recovery import with_recovery

if TYPE_CHECKING:
    from minddata.dataset.torch_loader import TorchLoader


def _calling_instruction() -> tuple[int, int] | tuple[()]:
    frame = sys._getframe(1).f_back
    return (id(frame.f_code), frame.f_lasti) if frame else ()


class Outputs(Inspection):
    """Each call is a pass, and so the dataset's next epoch."""

    def set_epoch(self, epoch: int) -> None:
        """Make every pass from now on that epoch, until this is called again."""
        self._epochs.pinned = check.integer("epoch", epoch, 0)

    def create_tuple_iterator(
        self,
        columns: str | Sequence[str] | None = None,
        num_epochs: int = -1,
        output_numpy: bool = False,
        do_copy: bool = False,
    ) -> TupleIterator:
        """Rows as lists of Tensors, or of arrays. They are yours, whatever `do_copy` says."""
        check.flag("do_copy", do_copy)
        names = None if columns is None else check.names("columns", columns)
        plan = self._plan if names is None else Select(self._plan, names, names)
        return TupleIterator(plan, self._epochs, num_epochs, output_numpy)

    def create_dict_iterator(
        self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> DictIterator:
        """As `create_tuple_iterator`, with rows as dicts."""
        check.flag("do_copy", do_copy)
        return DictIterator(self._plan, self._epochs, num_epochs, output_numpy)

    def __iter__(self) -> Iterator[list[Any]]:
        rows = iter(self.create_tuple_iterator(num_epochs=1))
        self._opened = _calling_instruction(), weakref.ref(rows)
        return rows

    def __len__(self) -> int:
        # `list(dataset)` calls `iter` and then `len`, which would run a generator just to count it.
        # It does both within one instruction of its caller, and takes a TypeError for "unknown".
        instruction, rows = self.__dict__.pop("_opened", (None, None))
        if instruction == _calling_instruction() and rows() is not None:
            raise TypeError("the length is no hint to be had for free")
        return super().__len__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_opened"}

    def to_torch(self, device: Any = None) -> TorchLoader:
        """A sized iterable of torch tensors on `device`, to stand where a `DataLoader` stood."""
        from minddata.dataset.torch_loader import TorchLoader

        return TorchLoader(self, device)

    def to_record_batches(self) -> pa.RecordBatchReader:
        """One epoch as Arrow rows. After `batch`, each record batch holds one batch."""
        epochs = self._epochs
        # The epoch begins with the first read: some consumers open a stream just for its schema.
        plan = with_recovery(self._plan, settings.error_mode)
        records = Records(plan, (Span(epochs.begin_pass()) for _ in range(1)))
        return pa.RecordBatchReader.from_batches(records.arrow_schema, iter(records))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_record_batches().__arrow_c_stream__(requested_schema)

    def to_parquet(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        part_bytes: int | None = None,
        executor: str | None = None,
    ) -> None:
        """Store one epoch's rows: in one file if `path` ends in .parquet, else in a folder.

        A folder's parts hold about `part_bytes` each, 512 MiB by default. With `executor="ray"`,
        the cluster that `ray.init()` has joined writes them.
        """
        export(
            self._plan,
            self._epochs.begin_pass,
            path,
            "parquet",
            overwrite,
            None,
            part_bytes,
            executor,
        )

    def to_ipc(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        part_bytes: int | None = None,
        executor: str | None = None,
    ) -> None:
        """As `to_parquet`, in Arrow IPC: one file if `path` ends in .arrow, else a folder."""
        export(
            self._plan, self._epochs.begin_pass, path, "ipc", overwrite, None, part_bytes, executor
        )

    def save(
        self,
        file_name: str | os.PathLike[str],
        num_files: int = 1,
        file_type: str = "parquet",
        *,
        overwrite: bool = False,
    ) -> None:
        """Store one epoch's rows as "parquet" or "ipc": one file, or a folder of `num_files`."""
        count = check.integer("num_files", num_files, 1, MAX_FILES)
        export(self._plan, self._epochs.begin_pass, file_name, file_type, overwrite, count)
