"""Finding and opening a dataset's files, with messages that name what is wrong."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from minddata.core import check
from minddata.core.errors import ReadError
from minddata.core.roles import ClassLabel

FilePath: TypeAlias = str | os.PathLike[str]
_JUNK = frozenset([b"__MACOSX", b"Thumbs.db", b"desktop.ini"])
_SPLITS = {"train": ("train",), "test": ("test",), "all": ("train", "test")}


def existing_folder(name: str, given: FilePath) -> Path:
    path = Path(given).expanduser().absolute()
    if not path.is_dir():
        raise ValueError(f"{name} {os.fspath(given)!r} is not a folder{_case_hint(path)}")
    return path


def existing_file(name: str, given: FilePath) -> Path:
    path = Path(given).expanduser().absolute()
    if not path.is_file():
        raise ValueError(f"{name} {os.fspath(given)!r} is not a file{_case_hint(path)}")
    return path


def is_visible(name: bytes) -> bool:
    return not name.startswith(b".") and name not in _JUNK


def visible_names(folder: FilePath) -> list[str]:
    """Sorted. A folder that is absent has none."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(name for name in names if is_visible(os.fsencode(name)))


def splits_of(usage: object) -> tuple[str, ...]:
    return _SPLITS["all" if usage is None else check.one_of("usage", usage, list(_SPLITS))]


def why_unreadable(error: OSError) -> str:
    is_absent = isinstance(error, FileNotFoundError)
    hint = _case_hint(Path(os.fsdecode(error.filename))) if is_absent else ""
    return f"the file cannot be read: {error.strerror or error}{hint}"


def _case_hint(path: Path) -> str:
    """Windows and macOS ignore letter case, so lists made there often get it wrong."""
    with suppress(OSError):
        absent = next((p for p in [*reversed(path.parents), path] if not p.exists()), None)
        for name in os.listdir(absent.parent) if absent else ():
            if absent and name != absent.name and name.lower() == absent.name.lower():
                return f"; {absent.with_name(name)} differs from {absent.name!r} in letter case"
    return ""


@contextmanager
def reading(path: FilePath, advice: str = "save it as UTF-8") -> Iterator[None]:
    """Makes the errors of opening and decoding `path` name it."""
    try:
        yield
    except OSError as error:
        raise ReadError(f"{path}: {why_unreadable(error)}") from error
    except UnicodeError as error:
        raise ReadError(f"{path} is in another text encoding ({error}); {advice}") from error


def text_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    with reading(path):
        lines = map(str.strip, path.read_text("utf-8-sig").split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def path_inside(root: str, written: str) -> str:
    """A path from an annotation, relative to `root`. Links in `root` are its owner's business."""
    path = posixpath.normpath(written.replace("\\", "/"))
    if path.startswith("/") or path[1:3] == ":/":
        start = next((top for top in _spellings(root) if path.startswith(top)), None)
        path = ".." if start is None else path.removeprefix(start)
    if path in ("", ".", "..") or path.startswith("../") or "\0" in path:
        raise ValueError(f"the path {written!r} is not inside the dataset's folder, {root}")
    return path


def _spellings(root: str) -> Iterator[str]:
    for resolve in (os.path.normpath, os.path.realpath):
        yield resolve(root).replace("\\", "/").rstrip("/") + "/"


def given_classes(class_indexing: object, low: int) -> ClassLabel | None:
    """The `class_indexing` argument, whose numbers start at `low`."""
    if class_indexing is not None and not isinstance(class_indexing, Mapping):
        raise TypeError(f"class_indexing must map names to numbers, not {class_indexing!r}")
    if not class_indexing:
        return None
    names = check.names("class_indexing", list(class_indexing))
    high = np.iinfo(np.int32).max
    numbers = [check.integer("class_indexing", class_indexing[n], low, high) for n in names]
    return ClassLabel(names, tuple(numbers))


def numbered_classes(names: list[str]) -> ClassLabel:
    return ClassLabel(tuple(names), tuple(range(len(names))))
