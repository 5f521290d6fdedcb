"""What users' functions and classes refer to."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class Reference(NamedTuple):
    owner: ModuleType | type | None
    name: str
    value: Any


def is_ours(code: object) -> bool:
    return str(getattr(code, "__module__", "")).startswith("minddata.")


def is_users(code: object) -> bool:
    """Whether a module, class or function is neither Python's nor an installed library's."""
    module = code if isinstance(code, ModuleType) else sys.modules.get(code.__module__)
    known = getattr(module, "__dict__", {})
    package = known.get("__name__", "").partition(".")[0]
    if package == "minddata" or package in sys.stdlib_module_names:
        return False
    place = known.get("__file__") or next(iter(known.get("__path__", ())), None)
    return package == "__main__" or bool(place and not _LIBRARY_FOLDERS & {*PurePath(place).parts})


def closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values


def references(code: FunctionType | type) -> Iterator[Reference]:
    """A class's members, or what a function may name in its own module and in other users' ones."""
    return _members(code) if isinstance(code, type) else _globals(code)


def _members(kind: type) -> Iterator[Reference]:
    for owner in filter(is_users, kind.__mro__):
        for name, member in list(vars(owner).items()):
            value = _unwrapped(member)
            is_pythons = name.startswith("__") or name == "_abc_impl"
            if isinstance(value, FunctionType) or not is_pythons:
                yield Reference(owner, name, value)


def _unwrapped(member: object) -> object:
    if isinstance(member, staticmethod | classmethod):
        return member.__func__
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else member


def _globals(function: FunctionType) -> Iterator[Reference]:
    names = list(dict.fromkeys(_names(function.__code__)))
    spaces = [function.__globals__]

    def look_into(value: object) -> None:
        is_module = isinstance(value, ModuleType) and is_users(value)
        if is_module and all(vars(value) is not space for space in spaces):
            spaces.append(vars(value))

    for value in closure(function).values():
        look_into(value)
    for space in spaces:
        for name in names:
            if name in space:
                look_into(space[name])
                yield Reference(sys.modules.get(space.get("__name__", "")), name, space[name])


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for const in code.co_consts:
        if isinstance(const, CodeType):
            yield from _names(const)
