"""A digest that tells whether two plans give the same rows."""

import dataclasses
import hashlib
import types
from collections.abc import Iterator
from enum import Enum
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from minddata.core.dtype import DataType
from minddata.core.layout import Layout
from minddata.plan.combining import Cache
from minddata.plan.nodes import Node
from minddata.plan.source import Detail, Source, Workers

_ATOMS = (
    *(types.NoneType, bool, int, float, complex, str, range, slice),
    *(Enum, PurePath, np.generic, DataType, Layout),
)
_MAX_DEPTH = 12
_SAMPLE = 1024


def fingerprint(plan: Node, detail: Detail) -> str:
    """It cannot see into compiled objects, or into files that a function reads."""
    digest = hashlib.sha256()
    for piece in _Walk(detail).pieces(plan, _MAX_DEPTH):
        digest.update(len(piece).to_bytes(8))
        digest.update(piece)
    return digest.hexdigest()


class _Walk:
    def __init__(self, detail: Detail) -> None:
        self._detail = detail
        self._seen: dict[int, object] = {}

    def pieces(self, value: object, depth: int) -> Iterator[bytes | memoryview]:
        if isinstance(value, _ATOMS):
            yield repr(value).encode(errors="backslashreplace")
        elif isinstance(value, bytes | memoryview):
            yield value
        elif isinstance(value, np.ndarray) and value.dtype.kind != "O":
            yield f"{value.dtype}{value.shape}".encode()
            yield np.ascontiguousarray(self._sampled(value)).reshape(-1).view(np.uint8).data
        elif isinstance(value, type | types.ModuleType | types.BuiltinFunctionType | np.ufunc):
            yield value.__name__.encode()
        elif not isinstance(value, Workers):  # they change no result
            yield type(value).__name__.encode()
            for member in self._members(value) if depth else ():
                yield from self.pieces(
                    member, depth - (not _is_ours(value) and not isinstance(value, tuple))
                )

    def _sampled(self, values: Any) -> Any:
        is_array = isinstance(values, np.ndarray)
        size = values.size if is_array else len(values)
        if self._detail > Detail.ROWS or size <= _SAMPLE:
            return values
        return (values.flat if is_array else values)[:: size // _SAMPLE]

    def _members(self, value: object) -> list[object]:
        if isinstance(value, Source):
            return [value.identity(self._detail)]
        if isinstance(value, Cache):
            return [value.plan, value.mode]
        if dataclasses.is_dataclass(value) and _is_ours(value):
            return [getattr(value, field.name) for field in dataclasses.fields(value)]
        if isinstance(value, tuple | list):
            return [len(value), *self._sampled(value)]
        if isinstance(value, np.ndarray):
            return [value.shape, *self._sampled(value).flat]
        if isinstance(value, dict):
            return [part for item in value.items() for part in item]
        if self._detail is Detail.ROWS:
            return [getattr(value, "__name__", None)]
        if id(value) in self._seen:
            return []
        self._seen[id(value)] = value  # kept alive, so that no other object takes its id
        return _code_and_variables(value)


def _is_ours(value: object) -> bool:
    return type(value).__module__.startswith("minddata.")


def _code_and_variables(value: object) -> list[object]:
    if isinstance(value, set | frozenset):
        return [*sorted(map(repr, value))]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, types.FunctionType):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        used = [value.__globals__.get(name) for name in _global_names(value.__code__)]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *closure, *used]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    methods = [vars(type(value)).get(name) for name in ("__call__", "__getitem__", "__iter__")]
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    return [getattr(value, "__dict__", None), *slots, *methods]


def _global_names(code: types.CodeType) -> list[str]:
    inner = [const for const in code.co_consts if isinstance(const, types.CodeType)]
    return [*code.co_names, *(name for each in inner for name in _global_names(each))]
