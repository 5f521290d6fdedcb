"""Rows that users' code gives, as columns."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import count, cycle, repeat
from types import WrapperDescriptorType
from typing import Any

import numpy as np

from minddata.core import column
from minddata.core.column import Column, Plain, RowError
from minddata.core.dtype import UNKNOWN, dtype_of
from minddata.core.pool import home
from minddata.core.schema import Field, RowSchema
from minddata.core.task import PoolClosed
from minddata.core.turns import Turns
from minddata.core.typing import Array
from minddata.core.values import Snapshots, as_array, size_of
from minddata.ops.pictures import is_picture
from minddata.ops.row_key import on_rows
from minddata.plan.source import Detail, StreamSource, is_stateful

KEPT_BYTES = 1 << 30
_OBJECT_BYTES = 100


def collect(
    fetch: Callable[[Any], Any], arguments: Iterable[Any], schema: RowSchema, keys: Array
) -> list[Column]:
    """A row from `fetch` for each argument and key. Raises only RowError."""
    snapshots = [Snapshots() for _ in schema]
    adder, width, failure = cycle([each.add for each in snapshots]).__next__, len(schema), None
    with on_rows(keys) as cursor:
        reseeds, pool = cursor.reseeds_globals, home()
        try:
            for cursor.row, argument in enumerate(arguments):
                if pool.is_closed:
                    raise PoolClosed
                if reseeds:
                    cursor.reseed_globals()
                item = fetch(argument)
                if type(item) is not tuple or len(item) != width:
                    item = _as_row(item, schema)
                for value in item:
                    adder()(value)
        except Exception as error:
            failure = None if fetch is next and isinstance(error, StopIteration) else error
    done = len(snapshots[-1])

    def convert(index: slice) -> list[Column]:
        named, rows = zip(schema.items(), snapshots, strict=True), slice(*index.indices(done))
        return [_declared(name, field, each.column(rows)) for (name, field), each in named]

    columns = column.all_or_each(convert, done)
    if failure is not None:
        raise RowError(done, columns, failure)
    return columns


def _as_row(item: Any, schema: RowSchema) -> Sequence[Any]:
    if isinstance(item, tuple | list) and len(item) == len(schema):
        return item
    if isinstance(item, Mapping) and len(schema) > 1 and all(name in item for name in schema):
        return [item[name] for name in schema]
    if len(schema) == 1 and not isinstance(item, tuple):
        return (item,)
    found = (
        f"{len(item)} values" if isinstance(item, tuple | list) else f"one {type(item).__name__}"
    )
    raise ValueError(f"the source gave {found}, and column_names is {list(schema)}")


def _declared(name: str, field: Field, values: Plain) -> Plain:
    """`values` in the dtype that the user declared, if they keep their meaning in it."""
    if field.dtype == UNKNOWN or not len(values):
        return values
    if isinstance(values, list):
        return [_declared(name, field, row[None])[0, ...] for row in values]  # type: ignore[call-overload]
    found, result = column.describe(values), values
    if found.dtype != field.dtype and found.dtype.is_numeric() and field.dtype.is_numeric():
        with np.errstate(invalid="ignore"):
            cast = values.astype(field.dtype.as_numpy())
        result = cast if field.dtype.is_float() or np.array_equal(cast, values) else values
    shape = values.shape[1:]
    has_shape = field.shape is None or (
        len(shape) == len(field.shape)
        and all(wanted in (None, size) for wanted, size in zip(field.shape, shape, strict=True))
    )
    if dtype_of(result) != field.dtype or not has_shape:
        raise ValueError(f"column {name!r} was declared as {field}, and the source gave {found}")
    return result


class UserStream(StreamSource):
    """A user's iterable, or a function that returns one."""

    def __init__(self, source: Any, schema: RowSchema) -> None:
        self._source, self.schema = source, schema
        # Only a class written in Python can start again in its `__iter__`.
        is_spent_once = isinstance(source, Iterator) and isinstance(
            type(source).__iter__, WrapperDescriptorType
        )
        self._kept = _Kept(source) if is_spent_once else None

    def __str__(self) -> str:
        return name_of(self._source)

    def identity(self, detail: Detail) -> object:
        return list(self.schema), self._source if detail > Detail.ROWS else None

    def keeper(self) -> Any:
        return self._source if is_stateful(self._source) else None

    def declared_length(self) -> int | None:
        return len(self._source) if isinstance(self._source, Sized) else None

    def open(self) -> Iterable[Any]:
        source = self._source if self._kept is None else self._kept
        return source if isinstance(source, Iterable) else source()

    def pull(self, iterator: Iterator[Any], keys: Array) -> list[Column]:
        return collect(next, repeat(iterator, len(keys)), self.schema, keys)


def name_of(source: object) -> str:
    return getattr(source, "__name__", type(source).__name__)


class _Kept:
    """An iterator that runs only once, made to serve every epoch by keeping what it gave.

    Past KEPT_BYTES it keeps nothing, since it may be endless, and only one pass can go on.
    """

    def __init__(self, iterator: Iterator[Any]) -> None:
        self._iterator, self._lock = iterator, Turns()
        self._items: list[Any] = []
        self._count = self._bytes = 0
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[Any]:
        for number in count():
            with self._lock():
                try:
                    item = self._item(number)
                except StopIteration:
                    return
            yield item

    def _item(self, number: int) -> Any:
        if number < len(self._items):
            return self._items[number]
        if number < self._count:
            raise ValueError(
                f"this iterator runs only once, and gave more than the {KEPT_BYTES:,} bytes that "
                "are kept for later passes. Pass the function that makes it"
            )
        if self._error is not None:
            raise StopIteration if isinstance(self._error, StopIteration) else self._error
        try:
            item = next(self._iterator)
            if self._bytes <= KEPT_BYTES:
                self._items.append(item := copy.deepcopy(item))
                self._bytes += _bytes_held(item)
        except Exception as error:  # a generator that raised looks finished afterwards
            self._error = error
            raise
        self._count += 1
        if self._bytes > KEPT_BYTES:
            self._items.clear()
        return item


def _bytes_held(item: Any) -> int:
    if isinstance(item, tuple | list):
        return _OBJECT_BYTES + sum(map(_bytes_held, item))
    return _OBJECT_BYTES + (as_array(item).nbytes if is_picture(item) else size_of(item))
