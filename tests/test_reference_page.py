"""The reference page and the benchmark keep up with the ops."""

import inspect
import runpy
from enum import Enum
from pathlib import Path

from minddata import vision
from tests.test_conformance import OPS

ROOT = Path(__file__).resolve().parents[1]


def test_the_page_is_current():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    expected = runpy.run_path(str(ROOT / "docs/write_reference.py"))["render"]()
    assert page == expected, "run python docs/write_reference.py"
    assert [name for name in OPS if f"### {name}\n" not in page] == []


def test_the_benchmark_has_every_op():
    cases = runpy.run_path(str(ROOT / "pipelines/benchmarks/transform_cases.py"))["CASES"]
    ops = {
        name
        for name, value in vars(vision).items()
        if inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Enum))
    }
    # operators.py times these, beside the libraries that have them.
    timed_apart = {name for name in ops if "model_input" in getattr(vision, name).__module__}
    assert ops - set(cases) - timed_apart == set()
