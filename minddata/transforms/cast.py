"""Change a column's dtype."""

from minddata.ops.cast import CastTo

__all__ = ["TypeCast"]


class TypeCast(CastTo):
    """Cast numbers as C does: floats truncate towards zero, and integers wrap round.

    >>> TypeCast("uint8")([2.7, 300]).tolist()
    [2, 44]
    """
