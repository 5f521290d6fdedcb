"""The shell's brace patterns, with which WebDataset users name their shards."""

import re

_INNERMOST = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}")
_MOST_NAMES = 1_000_000


def expand_braces(pattern: str) -> list[str]:
    """All names, in order. Braces may nest, and a range keeps its leading zeros.

    >>> expand_braces("{a,b}-{09..10}.tar")
    ['a-09.tar', 'a-10.tar', 'b-09.tar', 'b-10.tar']
    """
    names: dict[str, None] = {}
    pending = [pattern]
    while pending:
        text = pending.pop()
        if (found := _INNERMOST.search(text)) is None:
            names[text] = None
            continue
        first, last, listed = found.groups()
        count = listed.count(",") if listed else abs(int(last) - int(first))
        if len(names) + len(pending) + count >= _MOST_NAMES:
            raise ValueError(f"{pattern!r} stands for over {_MOST_NAMES} files")
        choices = listed.split(",") if listed else _numbers(first, last)
        pending += [text[: found.start()] + c + text[found.end() :] for c in reversed(choices)]
    return list(names)


def _numbers(first: str, last: str) -> list[str]:
    is_padded = any(len(end) > 1 and end.startswith("0") for end in (first, last))
    width = max(len(first), len(last)) * is_padded
    step = 1 if int(first) <= int(last) else -1
    return [str(n).zfill(width) for n in range(int(first), int(last) + step, step)]
