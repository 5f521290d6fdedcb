"""Class names and their numbers."""

from collections.abc import Mapping

import numpy as np

from minddata.core import check
from minddata.core.roles import ClassLabel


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
