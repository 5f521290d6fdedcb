"""What Parquet and Arrow IPC have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from minddata.core.errors import ReadError
from minddata.core.schema import RowSchema
from minddata.core.typing import Array


class StoredFile(ABC):
    """One file of groups of rows. It pickles as its description, and many threads may read it."""

    format_name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]

    schema: RowSchema
    label: str | None = None
    """For a cache, the fingerprint of the plan whose rows it holds."""
    group_rows: Array
    group_bytes: Array
    """The memory that each group takes while it is held."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stamp = self._stamp_now()

    @classmethod
    @abstractmethod
    def write(
        cls,
        path: Path,
        schema: RowSchema,
        groups: Iterable[pa.RecordBatch],
        label: str | None = None,
    ) -> None: ...

    @abstractmethod
    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch: ...

    def release(self) -> None:  # noqa: B027
        """Hand mapped pages back to the page cache. Arrays over them stay valid."""

    def check_unchanged(self) -> None:
        """Offsets that were read from one file must not be used on its replacement."""
        if self._stamp_now() != self.stamp:
            raise ReadError("the file has changed since the dataset was created")

    def _stamp_now(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns
