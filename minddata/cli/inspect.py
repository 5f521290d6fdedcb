"""Show the number of rows, the columns, the class counts and the plan."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from minddata.cli.source import open_source
from minddata.cli.terminal import counted, show, show_table
from minddata.core import roles
from minddata.core.schema import Field
from minddata.core.settings import settings
from minddata.dataset.dataset import Dataset
from minddata.plan.batches import Batch
from minddata.plan.combining import Concat
from minddata.plan.nodes import Map, Node, Select, below_row_wise
from minddata.plan.ordering import Freeze, Repeat, Sample, Shuffle, Slice, one_pass
from minddata.plan.recovery import with_recovery
from minddata.preview.history import history, input_of
from minddata.preview.labels import is_label
from minddata.preview.rows import blocks, values_of

_CLASSES_SHOWN = 20
_SIZES = {"rows": "row", "batches": "batch"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with every class")


def run(args: Namespace) -> int:
    with redirect_stdout(sys.stderr):  # what a user's functions print
        dataset = open_source(args.source, args.mask)
        facts = _facts(dataset)
    if args.json:
        print(json.dumps(facts, indent=2))
        return 0
    sizes = [counted(facts[k], noun) for k, noun in _SIZES.items() if facts[k] is not None]
    show(" in ".join(sizes) + ", repeated for ever" * facts["endless"])
    show()
    show("Columns")
    show_table([(name, str(field)) for name, field in dataset.schema.items()], "<<")
    for name, classes in facts["classes"].items():
        show()
        _show_classes(name, classes)
    show()
    show("Plan")
    for line in facts["plan"]:
        show(f"  {line}")
    return 0


def _facts(dataset: Dataset) -> dict[str, Any]:
    plan, size = one_pass(dataset._plan), len(dataset)
    labels = [name for name in plan.schema if is_label(name, history(plan, name))]
    classes = {name: _classes(dataset, plan, name) for name in labels}
    rows = _only(plan, next(iter(plan.schema))) if plan.batch_depth else None
    return {
        "rows": size if rows is None else None if rows.batch_depth else rows.length,
        "batches": size if plan.batch_depth else None,
        "endless": dataset._plan.is_endless,
        "columns": [_described(name, field) for name, field in plan.schema.items()],
        "classes": {name: found for name, found in classes.items() if found},
        "plan": dataset.explain().split("\n"),
    }


def _described(name: str, field: Field) -> dict[str, Any]:
    role = field.role and roles.to_json(field.role)
    if role and isinstance(field.role, roles.ClassLabel):
        role = {"kind": role["kind"]}  # the names stand with their counts
    layout = "".join(field.layout.axes) or None
    return {
        "name": name,
        "dtype": str(field.dtype),
        "shape": field.shape,
        "layout": layout,
        "role": role,
    }


def _classes(dataset: Dataset, plan: Node, name: str) -> list[dict[str, Any]]:
    """Nothing if the column turns out not to hold class numbers."""
    known, counts = history(plan, name).classes, Counter[int]()
    labels = with_recovery(_only(plan, name), settings.error_mode)
    if not isinstance(plan.schema[name].role, roles.ClassLabel | None):  # VOC's target is a mask
        return []
    depth = labels.batch_depth
    for block in blocks(labels, dataset._epochs.upcoming_pass()):
        values = [each for each in values_of(block.columns[name]) if each is not None]
        if any(each.dtype.kind not in "iu" or each.squeeze().ndim > 1 + depth for each in values):
            return []
        counts.update(np.concatenate(values, axis=None).tolist() if values else ())
    names = dict(zip(known.indices, known.names, strict=True)) if known else {}
    return [
        {"index": n, "name": names.get(n), "count": counts[n]} for n in sorted({*names, *counts})
    ]


def _only(node: Node, name: str) -> Node:
    """That column's rows before built-in ops and batching, so that no picture is decoded."""
    match node:
        case Map() if name not in node.outputs:
            return _only(node.child, name)
        case Map() if not node.has_functions:
            return _from(node.child, input_of(node, name), name)
        case Select():
            return _from(node.child, node.inputs[node.outputs.index(name)], name)
        case Batch() if not node.drop_remainder:
            return _only(node.child, name)
        case Batch() if node.length is not None:
            return Slice(_only(node.child, name), 0, node.length * node.rows_per_item)
        case Slice() if node.batch_depth == 1 and isinstance(
            at := below_row_wise(node.child), Batch
        ):
            if not (rows := _only(node.child, name)).batch_depth:
                return Slice(rows, node.start * at.size, node.count and node.count * at.size)
        case Repeat() | Freeze() | Concat():
            return node.with_children([_only(child, name) for child in node.children])
        case Shuffle() | Slice() | Sample() if not node.batch_depth:
            return replace(node, child=_only(node.child, name))
    return Select(node, (name,), (name,))


def _from(node: Node, name: str, new_name: str) -> Node:
    return Select(_only(node, name), (name,), (new_name,))


def _show_classes(column: str, classes: list[dict[str, Any]]) -> None:
    counts = [each["count"] for each in classes]
    low, high, total = min(counts), max(counts), max(sum(counts), 1)
    spread = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    show(f"{counted(len(classes), 'class')} in {column}, {spread} of each")
    if is_cut := len(classes) > _CLASSES_SHOWN:
        ranked, half = sorted(classes, key=lambda each: -each["count"]), _CLASSES_SHOWN // 2
        classes = ranked[:half] + ranked[-half:]
    rows = [
        (str(c["index"]), c["name"] or "", f"{c['count']:,}", f"{c['count'] / total:.1%}")
        for c in classes
    ]
    if is_cut:
        rows.insert(half, ("...", "(--json lists all)", "", ""))
    show_table(rows, "><>>")
