"""Chosen parts of one large JSON object, as columns whose values can say where they stand."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.errors import ReadError
from minddata.core.nesting import parse_json
from minddata.core.typing import Array
from minddata.sources import local_files
from minddata.sources.table import bounds_of, text_array

ID, NUMBER, TEXT = pa.int64(), pa.float64(), pa.string()
"""An id is only good for comparing with other ids of the same file."""
_MOST_FLOAT32 = float(np.finfo(np.float32).max)
Place: TypeAlias = Callable[[int], str]
Rewrites: TypeAlias = Mapping[str, Callable[[Any], Any]]


def records(**members: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct(list(members.items())))


class Values:
    """Values from all over a file, each of which can say where it stands."""

    def __init__(self, array: pa.Array, place: Place) -> None:
        self.array, self._place = array, place

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, key: str) -> Values:
        return Values(self.array.field(key), _member_place(self._place, key))

    def error(self, index: int, problem: str) -> ReadError:
        return ReadError(f"{self._place(index)}: {problem}")

    def refuse(self, is_bad: Array, problem: str) -> None:
        if is_bad.any():
            index = int(is_bad.argmax())
            raise self.error(index, f"{self.array[index].as_py()!r:.60} {problem}")

    def are_missing(self) -> Array:
        return buffers.to_numpy(self.array.is_null())

    def required(self) -> Values:
        if self.array.null_count:
            index = int(self.are_missing().argmax())
            raise self.error(index, "it is missing or null (keys are in lower case)")
        return self

    def counts(self) -> Array:
        """The length of each list; 0 for a missing one."""
        return np.diff(buffers.list_bounds(self.array))

    def items(self) -> Values:
        """The items of all lists."""
        return Values(self.array.flatten(), _item_place(self._place, self.counts()))

    def numbers(self, default: Array | int | None = None) -> Array:
        if default is not None and self.array.null_count:
            values = np.where(self.are_missing(), default, buffers.to_numpy(self.array))
        else:
            values = buffers.to_numpy(self.required().array)
        self.refuse(~(np.abs(values) <= _MOST_FLOAT32), "is not a finite number")
        return values

    def texts(self) -> list[str]:
        return list(self.required().array.to_pylist())


def _member_place(place: Place, key: str) -> Place:
    return lambda index: f"{place(index)}.{key}".replace(", .", ", ")


def _item_place(place: Place, counts: Array | Sequence[int]) -> Place:
    def of_item(index: int) -> str:
        bounds = bounds_of(counts)
        owner = int(np.searchsorted(bounds, index, "right")) - 1
        return f"{place(owner)}[{index - bounds[owner]}]"

    return of_item


def read_json(
    path: Path, members: Mapping[str, pa.DataType], rewrites: Rewrites, unused: str | None
) -> Values:
    """The file's one object. `rewrites` give the values of some keys their declared type.

    Lists of lists of numbers under the key `unused` are passed over, which saves time and memory.
    """

    def place(index: int) -> str:
        return f"{path}, "

    with local_files.reading(path):
        try:
            document = _parse(path.read_bytes(), unused)
        except json.JSONDecodeError as error:
            where = f"{path}, line {error.lineno}, column {error.colno}"
            raise ReadError(f"{where}: it is cut, or is not one JSON value: {error.msg}") from error
        except UnicodeError:
            raise
        except (ValueError, RecursionError) as error:  # over the limit on nesting
            raise ReadError(f"{path}: {error}") from error
    if not isinstance(document, dict):
        raise ReadError(f"{path} must hold an object with the keys {', '.join(members)}")
    kind = pa.struct(list(members.items()))
    return Values(_Converter(rewrites).array([document], kind, place), place)


def _parse(data: bytes, unused: str | None) -> Any:
    if unused is not None:
        key = f'"{unused}":'.encode()
        with suppress(json.JSONDecodeError):  # only the whole text shows where the fault is
            return parse_json(re.sub(key + rb'\s*\[\s*\[[^"]*\]\s*\]', key + b"0", data))
    return parse_json(data)


class _Converter:
    """Python's values to Arrow's, a whole column at a time."""

    def __init__(self, rewrites: Rewrites) -> None:
        self._rewrites = rewrites
        self._ids: dict[object, int] = {}

    def array(self, values: list[Any], kind: pa.DataType, place: Place) -> pa.Array:
        found = set(map(type, values))
        allowed, name = _python_types(kind)
        if not found <= {*allowed, type(None)}:
            index = next(i for i, v in enumerate(values) if type(v) not in (*allowed, type(None)))
            raise ReadError(f"{place(index)}: {values[index]!r:.60} is not {name}")
        if type(None) not in found:
            return self._complete(values, kind, place)
        stand_in = 0 if kind == NUMBER else allowed[0]()
        array = self._complete([stand_in if v is None else v for v in values], kind, place)
        if pa.types.is_struct(kind):
            return array  # its members are missing, and will say so
        is_valid = buffers.from_numpy(np.array([value is not None for value in values]))
        parts = [is_valid.buffers()[1], *array.buffers()[1 : kind.num_buffers]]
        children = [array.values] if pa.types.is_list(kind) else None
        return pa.Array.from_buffers(kind, len(array), parts, children=children)

    def _complete(self, values: list[Any], kind: pa.DataType, place: Place) -> pa.Array:
        if pa.types.is_struct(kind):
            members = [self._member(values, member, place) for member in kind]
            return pa.StructArray.from_arrays(members, fields=list(kind))
        if pa.types.is_list(kind):
            counts = list(map(len, values))
            items = list(chain.from_iterable(values))
            inner = self.array(items, kind.value_type, _item_place(place, counts))
            return pa.ListArray.from_arrays(buffers.offsets(np.cumsum(counts)), inner)
        if kind == TEXT:
            return text_array(list(map(str, values)))
        if kind == ID:
            for value in dict.fromkeys(values):
                if value not in self._ids:  # 7, 7.0 and "7" are one id
                    text = str(value).removesuffix(".0")
                    self._ids[value] = self._ids.setdefault(text, len(self._ids))
            numbers = list(map(self._ids.__getitem__, values))
            return buffers.from_numpy(np.array(numbers, np.int64))
        try:
            return buffers.from_numpy(np.array(values, np.float64))
        except (ValueError, OverflowError):
            return buffers.from_numpy(np.array(_each(float, values, place)))

    def _member(self, owners: list[dict[str, Any]], member: pa.Field, place: Place) -> pa.Array:
        key = member.name
        if owners and key not in owners[0]:
            key = next((other for other in owners[0] if other.lower() == key), key)
        values, place = [owner.get(key) for owner in owners], _member_place(place, key)
        if member.name in self._rewrites:
            values = _each(self._rewrites[member.name], values, place)
        return self.array(values, member.type, place)


def _python_types(kind: pa.DataType) -> tuple[tuple[type, ...], str]:
    if pa.types.is_struct(kind):
        return (dict,), "an object"
    if pa.types.is_list(kind):
        return (list,), "a list"
    if kind == NUMBER:
        return (float, int, bool, str), "a number"
    return (str, int, float), "an id" if kind == ID else "text"


def _each(function: Callable[[Any], Any], values: list[Any], place: Place) -> list[Any]:
    results: list[Any] = []
    try:
        results.extend(map(function, values))
    except (ValueError, OverflowError) as error:
        raise ReadError(f"{place(len(results))}: {error}") from error
    return results
