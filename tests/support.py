"""Small helpers for many tests."""

import io

import numpy as np
from PIL import Image

from minddata.engine import pacing

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]


def picture(height, width, channels=3, seed=0):
    """Gradients with some noise, so that every pixel differs from its neighbours."""
    rng = np.random.default_rng(seed)
    ys, xs = np.mgrid[:height, :width]
    slopes = rng.uniform(-4, 4, (2, channels))
    smooth = ys[..., None] * slopes[0] + xs[..., None] * slopes[1]
    return ((smooth + rng.integers(0, 40, smooth.shape)) % 256).astype(np.uint8)


def encode(pixels, kind="JPEG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def rows(dataset):
    return list(dataset.create_dict_iterator(num_epochs=1, output_numpy=True))


def values(dataset, name=None):
    """One column of one epoch, as Python values."""
    return [row[name or next(iter(row))].tolist() for row in rows(dataset)]


def assert_same(actual, expected):
    """Equal to the bit, in dtype and in shape."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    if actual.dtype.kind in "USO":
        assert actual.tolist() == expected.tolist()
    else:
        assert actual.dtype == expected.dtype
        assert actual.tobytes() == expected.tobytes()


def assert_same_rows(actual, expected):
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        assert list(ours) == list(theirs)
        for name in ours:
            assert_same(ours[name], theirs[name])


def fix_morsel_rows(monkeypatch, count):
    monkeypatch.setattr(pacing, "FIRST_MORSEL_ROWS", count)
    monkeypatch.setattr(pacing, "_MAX_GROWTH", 1)
    monkeypatch.setattr(pacing, "MORSEL_SECONDS", 1e9)
