"""Colour ops, mixing and policies against what MindSpore gave."""

import numpy as np
import pytest
from PIL import Image

import minddata as ds
from minddata import vision
from tests.support import assert_same
from tests.vectors.photometric import record

RECORDED = dict(np.load(record.RECORDED))
INPUTS = record.inputs(RECORDED["rgb"])


def cases(table):
    return [(text, name) for text, names in table.items() for name in names.split()]


@pytest.mark.parametrize(("text", "name"), cases(record.EQUAL))
def test_the_same_bits(text, name):
    assert_same(record.build(vision, text)(INPUTS[name]), RECORDED[f"{text} {name}"])


@pytest.mark.parametrize(("text", "name"), cases(record.CLOSE))
def test_within_a_level(text, name):
    result, expected = record.build(vision, text)(INPUTS[name]), RECORDED[f"{text} {name}"]
    assert isinstance(result, Image.Image) == (name == "pil")
    result = np.asarray(result)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    level = {"uint8": 1, "uint16": 257}.get(expected.dtype.name, 1 / 255)
    assert np.abs(result.astype(float) - expected).mean() <= level


@pytest.mark.parametrize("text", record.OUTCOMES)
def test_a_policy_has_each_of_mindspores_steps(text):
    ds.config.set_seed(0)
    op = record.build(vision, text)
    ours = np.unique([op(INPUTS["rgb"]) for _ in range(600)], axis=0).astype(int)
    # MindSpore's translations move the whole picture out of sight.
    theirs = [image for image in RECORDED[text] if np.ptp(image)]
    for image in theirs:  # at 135 degrees, the diagonals lie exactly between two pixels
        assert (np.abs(ours - image) <= 1).mean(axis=(1, 2, 3)).max() > 0.93
    assert len(ours) <= len(theirs) + 5


@pytest.mark.parametrize("text", record.DISTRIBUTIONS)
def test_draws_follow_mindspores_distribution(text):
    ds.config.set_seed(0)
    for ours, theirs in zip(record.samples(vision, text), RECORDED[text], strict=True):
        points = np.union1d(ours, theirs)
        below = [each.searchsorted(points, "right") / len(each) for each in (ours, theirs)]
        # Kolmogorov-Smirnov: equal distributions pass this all but once in 10,000 times.
        assert np.abs(below[0] - below[1]).max() < 0.06
