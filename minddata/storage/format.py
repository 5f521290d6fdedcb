"""What Parquet and Arrow IPC have in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import ClassVar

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
    viewable_images: frozenset[str] = frozenset()
    """The columns that `read_views` can leave in the file."""

    def __init__(self, path: Path | Location) -> None:
        self.location = Location.of(path).as_file()
        self.mapping = MappedFile(self.location)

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

    def read_views(self, group: int, columns: Sequence[str], images: Set[str]) -> pa.RecordBatch:
        """As `read_group`, with some of `viewable_images` as `image_views`."""
        return self.read_group(group, columns)

    def stored_number(self, group: int) -> int:
        """The number that other tools give a group, for messages."""
        return group
