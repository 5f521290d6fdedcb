"""What the engine needs from a source."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import pyarrow as pa

from minddata.core.column import Column
from minddata.core.schema import RowSchema
from minddata.core.turns import Turns
from minddata.core.typing import Array
from minddata.order.sampling import Groups


class Detail(IntEnum):
    """How closely a fingerprint looks."""

    ROWS = 0
    """Which rows, in which order. Quick, and blind to edits of users' code."""
    CODE = 1
    """Also users' code and variables, and all data in memory."""
    FILES = 2
    """Also the size and time of every file."""


@dataclass(frozen=True, eq=False)
class Workers:
    """Where one piece of users' Python runs."""

    limit: int | None = None
    """How many calls may run at once. 1 also keeps them in order."""
    in_processes: bool = False
    turns: Turns = field(init=False, repr=False)
    """Holds the limit across iterators."""

    def __post_init__(self) -> None:
        self.__dict__["turns"] = Turns(self.limit or 1)


class Source(ABC):
    """Picklable, and safe to read from several threads at once."""

    schema: RowSchema
    runs_user_code = False
    max_rows_per_read = 65_536

    @abstractmethod
    def __str__(self) -> str:
        """A line for `explain`."""

    @abstractmethod
    def identity(self, detail: Detail) -> object:
        """Values that change when the rows do, for the plan's fingerprint."""

    def origin(self, row: int) -> str:
        """Where a row comes from, for error messages."""
        return f"row {row}"


class SizedSource(Source):
    groups: Groups | None = None
    """The limits on shuffling; None if any row can be had at no cost in memory."""

    @abstractmethod
    def __len__(self) -> int: ...


class RowSource(SizedSource):
    """Gives any rows at the same cost."""

    workers = Workers()

    @abstractmethod
    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        """Arrays that the source keeps must be copied, or marked read-only.

        After any error but a RowError, the engine reads the rows again one by one.
        """


class GroupSource(SizedSource):
    """Gives whole groups of rows. The engine holds each until its last row is taken."""

    group_rows: Array
    """The number of rows in each group."""
    follows: Array | None = None
    """Whether each group can be reached only through the one before. Such a run of groups is
    read by `read_from`, and stays in order in a shuffle, whose window still mixes its rows."""
    is_remote = False
    """Whether reads wait for a network. They then run ahead, on an I/O pool."""

    def __len__(self) -> int:
        return int(self.group_rows.sum())

    @abstractmethod
    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch: ...

    def read_from(self, group: int, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """A group of a run, and then those that follow it."""
        return (self.read_group(each, columns) for each in range(group, len(self.group_rows)))

    def completed(self, batch: pa.RecordBatch, rows: Array) -> pa.RecordBatch:
        """Rows that were taken from their groups, with whatever is read row by row."""
        return batch

    def before_taking(self, groups: Sequence[int]) -> None:
        """Told each time just before rows are taken from these groups. It may refuse."""


def is_stateful(value: object) -> bool:
    return hasattr(value, "state_dict") and hasattr(value, "load_state_dict")


class StreamSource(Source):
    """Gives rows only one after the other."""

    runs_user_code = True

    @abstractmethod
    def open(self) -> Iterable[Any]:
        """One pass. If this or its iterator has `state_dict`, resume restores it."""

    @abstractmethod
    def pull(self, iterator: Iterator[Any], keys: Array) -> list[Column]:
        """A row for each key, or as many as are left. Raises only RowError."""

    def keeper(self) -> Any:
        """The user's object, if it keeps a state of its own from pass to pass."""
        return None

    def declared_length(self) -> int | None:
        """What the user's object says of itself. Sizes trust it; iteration does not."""
        return None
