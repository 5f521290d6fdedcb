"""Labels as words."""

from __future__ import annotations

import unicodedata

import numpy as np

from minddata.core.roles import LABEL_NAMES, ClassLabel
from minddata.core.typing import Array
from minddata.preview.history import History
from minddata.transforms import OneHot

_LEAST_SHARE = 0.005
_MOST_VALUES = 8


def is_label(name: str, past: History) -> bool:
    is_one_hot = any(isinstance(op, OneHot) for op in past.ops)
    return bool(past.classes) or is_one_hot or name.rpartition("/")[2].lower() in LABEL_NAMES


def caption(value: Array, past: History) -> str:
    """Of a class, several, a one-hot vector or a mixture; or any other short value."""
    if value.dtype.kind not in "buif":
        return drawable(", ".join(map(_text, value.ravel()[:_MOST_VALUES].tolist())))
    shares = _shares(value, past)
    if shares is None:
        return ", ".join(class_name(v, past.classes) for v in value.ravel()[:_MOST_VALUES].tolist())
    order = [n for n in np.argsort(-shares, kind="stable").tolist() if shares[n] >= _LEAST_SHARE]
    if len(order) == 1:
        return class_name(order[0], past.classes)
    return " + ".join(f"{shares[n]:.0%} {class_name(n, past.classes)}" for n in order[:3])


def class_numbers(value: Array, past: History) -> list[float]:
    """One for each box."""
    rows = value.reshape(len(value), -1)
    is_one_hot = any(isinstance(op, OneHot) for op in past.ops)
    return list((rows.argmax(axis=1) if is_one_hot else rows[:, 0]).tolist())


def class_name(number: float, classes: ClassLabel | None) -> str:
    if classes is None or number not in classes.indices:
        return f"{number:.4g}" if isinstance(number, float) else str(number)
    name = drawable(classes.names[classes.indices.index(int(number))])
    return f"{int(number)}: {name}" if "?" in name else name


def drawable(text: str) -> str:
    """Pillow's own font has little beyond ASCII."""
    letters = (c for c in unicodedata.normalize("NFKD", text[:200]) if not unicodedata.combining(c))
    return "".join(c if " " <= c <= "~" else " " if c.isspace() else "?" for c in letters)


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _shares(value: Array, past: History) -> Array | None:
    """Each class's share, without smoothing, if this is a one-hot vector or a mixture of them."""
    if value.ndim != 1:
        return None
    for op in past.ops:
        if isinstance(op, OneHot) and op.num_classes == len(value) and op.smoothing_rate < 1:
            return (value - op.smoothing_rate / op.num_classes) / (1 - op.smoothing_rate)
    # With names and no OneHot, these are class numbers, even if they happen to be 0 and 1.
    is_mixture = len(value) > 1 and value.min() >= 0 and abs(float(value.sum()) - 1) < 0.01
    return value.astype(np.float64) if is_mixture and past.classes is None else None
