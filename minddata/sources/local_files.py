"""Finding and opening a dataset's files, with messages that name what is wrong."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from minddata.core import check
from minddata.core.errors import ReadError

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
