"""All that the command prints goes through here, since names in a dataset can be anything."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, TextIO

from tqdm import tqdm


def printable(text: str) -> str:
    r"""
    >>> print(printable("café\x1b[2J\n"))
    café\x1b[2J\n
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(line: str = "") -> None:
    """A line of the result."""
    _write(line, sys.stdout)


def tell(line: str) -> None:
    """A line that is no part of the result."""
    _write(line, sys.stderr)


def _write(line: str, file: TextIO) -> None:
    encoding = file.encoding or "utf-8"
    tqdm.write(printable(line).encode(encoding, "backslashreplace").decode(encoding), file)


def show_table(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """`alignments` has a "<" or ">" for each column."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{c:{a}{w}}" for c, a, w in zip(row, alignments, widths, strict=True))
        show(f"  {'  '.join(padded)}".rstrip())


def progress(total: int | None, unit: str) -> Any:
    """It shows only on a terminal, and only if the work takes a while."""
    return tqdm(total=total, unit=f" {unit}", disable=None, leave=False, delay=0.5)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "batch")
    ('1 row', '1,200 batches')
    """
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('ch', 's')) else 's'}"
