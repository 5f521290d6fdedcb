"""A digest that tells whether two plans give the same rows."""

import dataclasses
import hashlib
import types
from collections.abc import Iterator
from enum import Enum
from functools import partial
from pathlib import PurePath

import numpy as np

from minddata.plan.nodes import Node
from minddata.plan.source import Source

_ATOMS = (types.NoneType, bool, int, float, complex, str, range, Enum, PurePath, np.generic)
_MAX_DEPTH = 12


def fingerprint(plan: Node) -> str:
    """Covers sources, arguments, and the code, defaults, closures and globals of users' functions.

    It cannot see into compiled objects, or files that a function reads.
    """
    digest = hashlib.sha256()
    for node in plan.walk():
        digest.update(type(node).__name__.encode())
        for field in dataclasses.fields(node):  # type: ignore[arg-type]
            if field.name not in ("child", "max_calls"):
                for piece in _pieces(getattr(node, field.name), _MAX_DEPTH, {}):
                    digest.update(len(piece).to_bytes(8))
                    digest.update(piece)
    return digest.hexdigest()


def _pieces(value: object, depth: int, seen: dict[int, object]) -> Iterator[bytes | memoryview]:
    if isinstance(value, _ATOMS):
        yield repr(value).encode(errors="backslashreplace")
    elif isinstance(value, bytes | memoryview):
        yield value
    elif isinstance(value, np.ndarray) and value.dtype.kind != "O":
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif isinstance(value, type | types.ModuleType | types.BuiltinFunctionType | np.ufunc):
        yield value.__name__.encode()
    else:
        yield type(value).__name__.encode()
        is_container = isinstance(value, tuple | list)
        if depth and (is_container or id(value) not in seen):
            seen[id(value)] = value  # kept alive, so that no other object takes its id
            for member in _members(value):
                yield from _pieces(member, depth - 1, seen)


def _members(value: object) -> list[object]:
    if isinstance(value, Source):
        return [value.identity()]
    if isinstance(value, tuple | list):
        return [len(value), *value]
    if isinstance(value, np.ndarray):
        return [value.shape, *value.flat]
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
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
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("minddata."):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    methods = [vars(type(value)).get(name) for name in ("__call__", "__getitem__", "__iter__")]
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    return [getattr(value, "__dict__", None), *slots, *methods]


def _global_names(code: types.CodeType) -> list[str]:
    inner = [const for const in code.co_consts if isinstance(const, types.CodeType)]
    return [*code.co_names, *(name for each in inner for name in _global_names(each))]
