"""Damaged files give rows or one of our errors that names them, and nothing else."""

from itertools import islice

import pytest

from tests.fuzz_sources import HAVE_CHECKSUMS, TARGETS, outcomes


@pytest.mark.parametrize("name", TARGETS)
def test_damage(name, tmp_path):
    found = set(islice(outcomes(name, tmp_path, seed=0), 80))
    assert "refused" in found
    assert "read" in found or name in HAVE_CHECKSUMS
