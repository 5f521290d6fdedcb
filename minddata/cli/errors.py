"""An error as one line."""

from __future__ import annotations

import os
import traceback

from minddata.cli.script import script_of
from minddata.core.errors import PipelineError

# The library's advice names arguments, and here they are options.
_IN_OUR_WORDS = {"pass overwrite=True": "pass --overwrite", "dataset_dir ": ""}


def explained(error: BaseException, source: str) -> str:
    """With the line of the user's script, if the error passed through it."""
    script = script_of(source)
    place = script and _place_in(script[0], error)
    if isinstance(error, SyntaxError) and error.filename:
        place, text = f"{error.filename}, line {error.lineno}", f"SyntaxError: {error.msg}"
    elif isinstance(error, OSError) and error.filename and error.strerror:
        text = f"{os.fsdecode(error.filename)}: {error.strerror}"
    elif isinstance(error, PipelineError) or (
        isinstance(error, ValueError | OSError) and not place
    ):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    for theirs, ours in () if place else _IN_OUR_WORDS.items():
        text = text.replace(theirs, ours)
    return " ".join(f"{place}: {text}".splitlines() if place else text.splitlines())


def _place_in(script: str, error: BaseException | None) -> str | None:
    """The innermost, among the error and its causes."""
    place = None
    while error is not None:
        for frame, line in traceback.walk_tb(error.__traceback__):
            if os.path.abspath(frame.f_code.co_filename) == os.path.abspath(script):
                place = f"{script}, line {line}"
        error = error.__cause__
    return place
