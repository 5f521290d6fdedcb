"""Users' code on its way to a worker process, with what it would find around it here."""

from __future__ import annotations

import hashlib
import inspect
import io
import os
import pickle
import pkgutil
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumType
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from minddata.core.references import closure, is_ours, is_users, references
from minddata.core.settings import settings

_CODE = (FunctionType, type)
# Copies of these would give every worker the same numbers.
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


class Payload(NamedTuple):
    """A pickled `Surroundings` and pickled code. A worker that has the same keeps its copy."""

    digest: bytes
    surroundings: bytes
    code: bytes

    @classmethod
    def of(cls, code: object) -> Payload:
        met: list[Any] = []
        try:
            data = _dumps(code, met)
        except Exception as error:
            raise TypeError(
                f"{_culprit(code, '', 8).lstrip('.')} cannot be sent to a worker process "
                f"({error}). Create it on first use, or pass python_multiprocessing=False"
            ) from error
        limits = {name: value for name, value in vars(settings).items() if name.startswith("max_")}
        around = sys.argv, sys.path, os.getcwd(), dict(os.environ), limits, _variables(met)
        surroundings = pickle.dumps(Surroundings(*around))
        digest = hashlib.sha256(surroundings)
        digest.update(data)
        return cls(digest.digest(), surroundings, data)


class Variable(NamedTuple):
    """A value in users' modules or classes, which the script may have set since their import."""

    places: list[tuple[str, str]]
    """Each owner, as `pkgutil.resolve_name` takes it, with the name that the value has there."""
    data: bytes


class Surroundings(NamedTuple):
    argv: list[str]
    path: list[str]
    folder: str
    environment: dict[str, str]
    limits: dict[str, int]
    variables: list[Variable]

    def enter(self, given: dict[tuple[str, str], bytes]) -> None:
        """In a worker. `given` has what each variable was last set to there."""
        # Modules read these as they are imported, as argument parsers in config files do.
        sys.argv[:], sys.path[:] = self.argv, self.path
        os.chdir(self.folder)
        environment = {"OMP_NUM_THREADS": "1"} | self.environment  # the other cores are taken
        os.environ.update(environment)
        vars(settings).update(self.limits)
        for places, data in self.variables:
            if any(given.get(place) != data for place in places):
                _assign(places, data)
                given |= dict.fromkeys(places, data)


def _assign(places: list[tuple[str, str]], data: bytes) -> None:
    owners = [(pkgutil.resolve_name(owner), name) for owner, name in places]
    # What the import made stays if it is alike: a marker object is told by its identity.
    with suppress(Exception):
        if all(_dumps(vars(owner)[name], []) == data for owner, name in owners):
            return
    value = pickle.loads(data)
    for owner, name in owners:
        setattr(owner, name, value)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    met: list[Any]
    """The functions and classes in what it has pickled."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, io.TextIOWrapper) and value not in (sys.stdout, sys.stderr):
            # cloudpickle would send the text, in which the file's byte offsets are wrong.
            raise pickle.PicklingError("an open file cannot be pickled")
        if isinstance(value, _CODE):
            self.met.append(value)
        return super().reducer_override(value)


def _dumps(value: object, met: list[Any]) -> bytes:
    with io.BytesIO() as file:
        pickler = _Pickler(file)
        pickler.met = met
        pickler.dump(value)
        return file.getvalue()


def _variables(code: list[Any]) -> list[Variable]:
    """Those that the code may use. What does not pickle is left as the import makes it."""
    seen: dict[int, object] = {}
    variables: dict[int, Variable] = {}
    while code:
        each = code.pop()
        if id(each) in seen or not callable(each):
            continue
        seen[id(each)] = each
        code.append(inspect.getattr_static(each, "__wrapped__", None))  # under a decorator
        if not isinstance(each, _CODE) or not is_users(each):
            continue
        code += closure(each).values() if isinstance(each, FunctionType) else ()
        for owner, name, value in references(each):
            code.append(value)
            place = _importable_name(owner)
            if place is None or not _is_variable(owner, name, value):
                continue
            with suppress(Exception):
                if id(value) not in variables:
                    variables[id(value)] = Variable([], _dumps(value, code))
                if (place, name) not in variables[id(value)].places:
                    variables[id(value)].places.append((place, name))
    return list(variables.values())


def _importable_name(owner: ModuleType | type | None) -> str | None:
    """None for those that cloudpickle sends whole, variables included."""
    if owner is None:
        return None
    is_module = isinstance(owner, ModuleType)
    module, inner = (owner.__name__, "") if is_module else (owner.__module__, owner.__qualname__)
    return None if module == "__main__" or "<locals>" in inner else f"{module}:{inner}"


def _is_variable(owner: object, name: str, value: object) -> bool:
    if isinstance(owner, EnumType) or isinstance(value, (ModuleType, *_GENERATORS)):
        return False
    if isinstance(owner, type):  # methods, properties and slots are no data
        return not hasattr(type(value), "__get__") and not name.startswith("__")
    is_own_code = getattr(value, "__qualname__", None) == name and callable(value)
    return not is_own_code and not name.startswith("__")


def _culprit(value: object, path: str, depth: int) -> str:
    """The innermost part that does not pickle."""
    owner = getattr(value, "__self__", value)
    if not is_ours(type(owner)) and not isinstance(value, tuple | list):
        path = path or getattr(value, "__name__", type(value).__name__)
    for name, part in _parts(value) if depth else ():
        try:
            _dumps(part, [])
        except Exception:
            return _culprit(part, path and path + name, depth - 1 + (not path))
    return f"{path}, a {type(value).__name__},"


def _parts(value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, tuple | list | dict):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        yield from ((f"[{key!r}]", part) for key, part in entries)
    elif hasattr(value, "__self__"):
        yield "", value.__self__
    elif isinstance(value, FunctionType):
        used = closure(value) | {name: part for _, name, part in references(value)}
        yield from ((f"'s variable {name}", part) for name, part in used.items())
    else:
        yield from ((f".{name}", part) for name, part in getattr(value, "__dict__", {}).items())
