"""Names for the axes of a tensor."""

from __future__ import annotations

import re

_UNNAMED, _ANY = "?", "..."
_ALIASES = {
    "B": "N",
    "BATCH": "N",
    "CHANNEL": "C",
    "CHANNELS": "C",
    "HEIGHT": "H",
    "WIDTH": "W",
    "DEPTH": "D",
}


class Layout:
    """Axis names, as `"NHWC"` or `"[N,C,H,W]"`. `?` is an unnamed axis, `...` any number of them.

    >>> Layout("n...c"), Layout("N...C").index("C"), Layout("NHWC").permutation(Layout("NCHW"), 4)
    (Layout('[N,...,C]'), -1, (0, 3, 1, 2))
    """

    __slots__ = ("_axes",)
    _axes: tuple[str, ...]

    def __init__(self, text: str | Layout = "") -> None:
        if not isinstance(text, str | Layout):
            raise TypeError(f"a layout is text such as 'NHWC', not {text!r}")
        self._axes = text._axes if isinstance(text, Layout) else _parse(text)

    @classmethod
    def of(cls, axes: tuple[str, ...]) -> Layout:
        return cls(f"[{','.join(axes)}]" if axes else "")

    @property
    def axes(self) -> tuple[str, ...]:
        return self._axes

    @property
    def empty(self) -> bool:
        return not self._axes

    def __contains__(self, name: str) -> bool:
        return _canonical(name) in _named(self._axes)

    def index(self, name: str) -> int:
        """The axis with that name; negative if it follows `...`."""
        if name not in self:
            raise ValueError(f"layout {self} has no axis {name}")
        position = self._axes.index(_canonical(name))
        return position - len(self._axes) if _ANY in self._axes[:position] else position

    def expand(self, rank: int) -> tuple[str, ...]:
        """One entry for each of `rank` axes."""
        axes = self._axes or (_ANY,)
        if _ANY in axes and rank >= len(axes) - 1:
            at = axes.index(_ANY)
            return (*axes[:at], *[_UNNAMED] * (rank - len(axes) + 1), *axes[at + 1 :])
        if len(axes) != rank:
            raise ValueError(f"layout {self} does not fit {rank} axes")
        return axes

    def permutation(self, target: Layout, rank: int) -> tuple[int, ...]:
        """The `numpy.transpose` order that takes this layout to `target`."""
        if self.empty or target.empty:
            return tuple(range(rank))
        source, wanted = self.expand(rank), target.expand(rank)
        shared = _named(source) & _named(wanted)
        if shared not in (_named(source), _named(wanted)):
            raise ValueError(f"layout {self} cannot become {target}: their names differ")
        others = (axis for axis, name in enumerate(source) if name not in shared)
        return tuple(source.index(name) if name in shared else next(others) for name in wanted)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._axes == other._axes

    def __hash__(self) -> int:
        return hash(self._axes)

    def __str__(self) -> str:
        return f"[{','.join(self._axes or (_ANY,))}]"

    def __repr__(self) -> str:
        return f"Layout({str(self)!r})"


def _canonical(name: str) -> str:
    return _ALIASES.get(name.upper(), name.upper())


def _named(axes: tuple[str, ...]) -> set[str]:
    return set(axes) - {_UNNAMED, _ANY}


def _parse(text: str) -> tuple[str, ...]:
    bare = text.strip()
    if bare.startswith("[") and bare.endswith("]"):
        parts = [part.strip() for part in bare[1:-1].split(",")]
    else:
        parts = re.findall(r"\.\.\.|.", bare, re.DOTALL)
    if not all(re.fullmatch(r"\.\.\.|\?|\w+", part, re.ASCII) for part in parts):
        raise ValueError(f"{text!r} is no layout; write it like 'NHWC', 'N...C' or '[N,C,?,?]'")
    axes = tuple(map(_canonical, parts))
    if len(set(axes) - {_UNNAMED}) + axes.count(_UNNAMED) < len(axes):
        raise ValueError(f"layout {text!r} names an axis twice")
    return () if axes == (_ANY,) else axes


NO_LAYOUT = Layout()
HWC = Layout("HWC")
NHWC = Layout("NHWC")
