"""What Parquet and Arrow IPC have in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from minddata.core.schema import RowSchema
from minddata.core.typing import Array
from minddata.storage.locations import Location
from minddata.storage.mapping import MappedFile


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
    follows: Array
    """As `GroupSource.follows`."""
    mapping: MappedFile | None = None
    """Set if its groups are views of the file, whose rows must be copied before they are used."""

    def __init__(self, path: Path | Location) -> None:
        self.location = Location.of(path).as_file()

    def _open(self, read_ahead: bool = False) -> Any:
        if self.location.is_remote:
            return self.location.open(read_ahead)
        self.location.check_unchanged()
        return pa.OSFile(self.location.path)

    @property
    def narrowest_column(self) -> str:
        return min(self.schema, key=lambda name: self.schema[name].fixed_bytes or math.inf)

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

    @abstractmethod
    def read_from(self, group: int, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """A group, and those that follow it."""

    def stored_number(self, group: int) -> int:
        """The number that other tools give a group, for messages."""
        return group
