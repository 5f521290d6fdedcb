"""A digest that tells whether two plans give the same rows.

Saved states and unfinished exports hold it, so it must outlast releases. It knows our nodes and ops
by their class names and by the names and values of the arguments that are not at their default.
"""

import dataclasses
import hashlib
import logging
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from minddata.core.dtype import DataType
from minddata.core.layout import Layout
from minddata.core.references import closure, is_ours, is_users, references
from minddata.plan.combining import Cache
from minddata.plan.nodes import Node
from minddata.plan.source import Detail, Source, Workers

_ATOMS = (types.NoneType, bool, int, float, complex, str, range, slice)
_NAMED = (type, types.ModuleType, types.BuiltinFunctionType, np.ufunc)
_MAX_DEPTH = 12
_SAMPLE = 1024


def fingerprint(plan: Node, detail: Detail) -> str:
    """It cannot see into compiled objects, or into files that a function reads."""
    return _Walk(detail).digest(plan, _MAX_DEPTH).hex()


class _Walk:
    def __init__(self, detail: Detail) -> None:
        self._detail = detail
        self._seen: dict[int, object] = {}

    def digest(self, value: object, depth: int) -> bytes:
        digest = hashlib.sha256()
        for piece in self._pieces(value, depth):
            digest.update(len(piece).to_bytes(8))
            digest.update(piece)
        return digest.digest()

    def _pieces(self, value: object, depth: int) -> Iterator[bytes | memoryview]:
        if (text := _as_text(value)) is not None:
            yield text.encode(errors="backslashreplace")
        elif isinstance(value, bytes | memoryview):
            yield value
        elif isinstance(value, np.ndarray) and value.dtype.kind != "O":
            yield f"{value.dtype}{value.shape}".encode()
            yield np.ascontiguousarray(self._sampled(value)).reshape(-1).view(np.uint8).data
        elif isinstance(value, Source):
            yield from self._pieces(value.identity(self._detail), depth)
        elif isinstance(value, Workers | logging.Logger):
            return  # they change no result
        elif is_ours(type(value)) and (arguments := _arguments(value)) is not None:
            yield type(value).__name__.encode()
            defaults = _defaults(value)
            for name in sorted(arguments):
                own = self.digest(arguments[name], depth)
                if name not in defaults or own != self.digest(defaults[name], depth):
                    yield name.encode() + own
        else:
            yield _kind(value).encode()
            is_code = isinstance(value, types.FunctionType | type) and is_users(value)
            for member in self._members(value) if depth else ():
                yield from self._pieces(member, depth - (not is_code and type(value) is not tuple))

    def _sampled(self, values: Any) -> Any:
        is_array = isinstance(values, np.ndarray)
        size = values.size if is_array else len(values)
        if self._detail > Detail.ROWS or size <= _SAMPLE:
            return values
        return (values.flat if is_array else values)[:: size // _SAMPLE]

    def _members(self, value: object) -> list[object]:
        if isinstance(value, tuple | list):
            return [len(value), *self._sampled(value)]
        if isinstance(value, np.ndarray):
            return [value.shape, *self._sampled(value).flat]
        if isinstance(value, dict):
            return [len(value), *(part for item in value.items() for part in item)]
        if isinstance(value, types.MethodType) and is_ours(type(value.__self__)):
            return [value.__self__]
        if self._detail is Detail.ROWS or id(value) in self._seen:
            return []
        self._seen[id(value)] = value  # kept alive, so that no other object takes its id
        return _code_and_variables(value)


def _as_text(value: object) -> str | None:
    """Not every `repr` is the same in all versions of Python and numpy."""
    if isinstance(value, Enum):
        return f"member {value.name}"
    if isinstance(value, np.generic):
        return repr(value.item())
    if isinstance(value, PurePath | DataType | Layout | np.dtype):
        return repr(str(value))
    return repr(value) if isinstance(value, _ATOMS) else None


def _kind(value: object) -> str:
    """A function or class is known by its name, and any other object by its class's."""
    if isinstance(value, tuple | list):
        return "sequence"
    if isinstance(value, partial):
        return _kind(value.func)
    has_name = callable(value) or isinstance(value, _NAMED)
    return str((has_name and getattr(value, "__name__", None)) or type(value).__name__)


def _arguments(value: Any) -> Mapping[str, object] | None:
    if isinstance(value, Cache):
        return {"plan": value.plan, "mode": value.mode}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else None


def _defaults(value: Any) -> Mapping[str, object]:
    """In the form in which the class stores them: it may turn a size of 1 into (1, 1)."""
    if isinstance(value, tuple):
        return value._field_defaults  # type: ignore[attr-defined,no-any-return]
    fields = [field for field in dataclasses.fields(value) if field.init]
    defaults = {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}
    if defaults and hasattr(value, "__post_init__") and not isinstance(value, Node):
        with suppress(TypeError, ValueError):
            usual = dataclasses.replace(value, **defaults)
            return {name: getattr(usual, name) for name in defaults}
    return defaults


def _code_and_variables(value: object) -> list[object]:
    if isinstance(value, set | frozenset):
        return [*sorted(_as_text(each) or repr(each) for each in value)]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, types.FunctionType):
        if is_ours(value):
            return [closure(value)]
        used = [each.value for each in references(value)]
        defaults = value.__defaults__, value.__kwdefaults__
        return [value.__code__, *defaults, *closure(value).values(), *used]
    if isinstance(value, type):
        return [part for each in references(value) for part in (each.name, each.value)]
    if isinstance(value, _NAMED):
        return []
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    kind = type(value)
    methods = [vars(kind).get(name) for name in ("__call__", "__getitem__", "__iter__")]
    variables = (_variable(value, name) for name in ("__dict__", *getattr(kind, "__slots__", ())))
    return [*variables, kind, *methods]


def _variable(value: object, name: str) -> object:
    try:
        return getattr(value, name)
    except Exception:  # an unset slot, or a proxy that has nothing behind it now
        return None
