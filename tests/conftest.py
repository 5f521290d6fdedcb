import signal
from pathlib import Path

import numpy as np
import pytest

from minddata.core.settings import Settings, settings
from tests.support import encode, picture

SHARED = Path(__file__).resolve().parents[2] / "shared"

# A background job inherits "ignore", and some tests press Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def default_settings():
    yield
    vars(settings).update(vars(Settings()))


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("needs the public files in ../shared")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """14 pictures of different sizes and formats, in classes a, b and c."""
    root = tmp_path_factory.mktemp("pictures")
    rng = np.random.default_rng(0)
    for number in range(14):
        kind = "PNG" if number % 5 == 4 else "JPEG"
        path = root / "abc"[number // 5] / f"{number:02}.{kind.lower()}"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(encode(picture(*rng.integers(24, 60, 2), seed=number), kind))
    return root
