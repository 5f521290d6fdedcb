"""Columns that Hive, Spark and pyarrow keep in folder names, as `key=value`."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa

from minddata.storage.locations import Location

_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"-?[0-9]{1,10}")


def partition_columns(files: Sequence[Location]) -> dict[str, pa.Array]:
    """Each key below the files' roots, with one value for each file: null if it lacks the key."""
    keys = [_keys(file) for file in files]
    names = dict.fromkeys(name for own in keys for name in own)
    return {name: _typed([own.get(name) for own in keys]) for name in names}


def _keys(file: Location) -> dict[str, str | None]:
    folders = [] if file.root is None else file.path[len(file.root) :].split("/")[:-1]
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(key): None if value == _NULL else unquote(value) for key, value in pairs}


def _typed(values: list[str | None]) -> pa.Array:
    """As pyarrow infers it: int32 if every value is one, else text."""
    given = [value for value in values if value is not None]
    fits = all(_INTEGER.fullmatch(value) and -(2**31) <= int(value) < 2**31 for value in given)
    return pa.array(values, pa.string()).cast(pa.int32() if fits else pa.string())
