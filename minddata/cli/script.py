"""A dataset from a user's script: `file.py:name`."""

from __future__ import annotations

import inspect
import os
import re
import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stdout

from minddata.dataset.dataset import Dataset

_MODULE = "__pipeline__"  # not "__main__", which would start the training


def script_of(source: str) -> tuple[str, str] | None:
    """The file and the name, which is empty if it was left out."""
    found = re.fullmatch(r"(.+\.py)(?::([^/]*))?", source)
    return (os.path.expanduser(found[1]), found[2] or "") if found else None


def dataset_in(path: str, name: str) -> Dataset:
    if not os.path.isfile(path):
        raise FileNotFoundError(f"there is no file {path}")
    if not name:
        raise ValueError(f"say which dataset of the script you mean, as in {path}:train")
    # As `python file.py` has it, so that the script finds its neighbours and none of our options.
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    sys.argv = [path]
    with redirect_stdout(sys.stderr):
        names = runpy.run_path(os.path.abspath(path), run_name=_MODULE)
        if name not in names:
            choices = ", ".join(each for each, value in names.items() if _may_be_meant(value))
            raise ValueError(f"{path} defines no {name!r}" + f"; it has {choices}" * bool(choices))
        value = names[name]
        if callable(value):
            if needed := _required(value):
                raise ValueError(f"{path}:{name} needs {', '.join(needed)}; give them defaults")
            value = value()
    if not isinstance(value, Dataset):
        raise ValueError(f"{path}:{name} gives {type(value).__name__}, not a minddata Dataset")
    return value


def _may_be_meant(value: object) -> bool:
    return isinstance(value, Dataset) or (inspect.isfunction(value) and value.__module__ == _MODULE)


def _required(function: Callable[..., object]) -> list[str]:
    return [
        each.name
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
