"""What the engine needs from a source."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pyarrow as pa

from minddata.core.column import Column
from minddata.core.schema import RowSchema
from minddata.core.typing import Array
from minddata.order.sampling import Groups


class Source(ABC):
    """Immutable, picklable, and safe to read from several threads at once."""

    schema: RowSchema
    runs_user_code = False
    max_rows_per_read = 65_536

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __str__(self) -> str:
        """A line for `explain`."""

    @abstractmethod
    def origin(self, row: int) -> str:
        """Where a row comes from, for error messages."""

    @abstractmethod
    def identity(self) -> object:
        """Values that change when the rows do, for the plan's fingerprint."""


class RowSource(Source):
    """Gives any rows at the same cost."""

    @abstractmethod
    def read(self, rows: Array, columns: Sequence[str]) -> list[Column]:
        """Arrays that the source keeps must be copied, or marked read-only."""


class GroupSource(Source):
    """Gives whole groups of rows. The engine holds each until its last row is taken."""

    group_rows: Array
    """The number of rows in each group."""
    groups: Groups | None
    """The limits on shuffling; None if holding a group costs no memory."""

    def __len__(self) -> int:
        return int(self.group_rows.sum())

    @abstractmethod
    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch: ...

    def note_taken(self, groups: int) -> None:
        """Told from how many groups each morsel took rows."""
