"""What a dataset can say about itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from minddata.core import check
from minddata.core.dtype import UNKNOWN, dtype_of
from minddata.core.roles import ClassLabel
from minddata.core.schema import Field, RowSchema, common_shape
from minddata.core.settings import settings
from minddata.core.tensor import as_tensors
from minddata.dataset.epochs import Epochs
from minddata.engine.run import Run, Span, count_items
from minddata.ops.pictures import user_arrays
from minddata.plan.batches import Batch, BatchBy
from minddata.plan.combining import Cache
from minddata.plan.explain import explain
from minddata.plan.nodes import Node, Pull
from minddata.plan.ordering import Fetch, Repeat, Slice, one_pass
from minddata.plan.recovery import with_recovery

if TYPE_CHECKING:
    from PIL.Image import Image

_ESTIMATE_ITEMS = 8


class Inspection:
    """None of this is a pass: the epoch stays where it is."""

    def __init__(self, plan: Node, parents: Sequence[Inspection] = ()) -> None:
        self._plan = plan
        self._epochs: Epochs = Epochs([parent._epochs for parent in parents])
        self._counted: tuple[Node, int] | None = None

    @property
    def schema(self) -> RowSchema:
        """What is known of each column without reading a row."""
        return self._plan.schema

    def explain(self) -> str:
        """The optimised plan as text. Ops joined by `+` run as one step."""
        return explain(with_recovery(self._plan, settings.error_mode))

    def preview(self, count: int = 16, *, per_line: int | None = None, size: int = 224) -> Image:
        """A contact sheet of `count` rows of the next pass, as a PIL image.

        It shows labels, boxes, masks and keypoints, with normalisation undone and each long side
        at `size` pixels. Unbatched rows in a fixed order are taken at even steps.
        """
        from minddata.preview.sheet import contact_sheet  # it loads Pillow

        return contact_sheet(
            with_recovery(self._plan, settings.error_mode),
            self._epochs.upcoming_pass(),
            check.integer("count", count, 1),
            None if per_line is None else check.integer("per_line", per_line, 1),
            check.integer("size", size, 16),
        )

    def get_col_names(self) -> list[str]:
        return list(self.schema)

    def get_dataset_size(self) -> int:
        """Rows in an epoch, or batches after `batch`. An endless `repeat` counts as one pass.

        Where a generator or a filter decides the size, the first call runs those to find it.
        """
        plan = one_pass(self._plan.rebuilt(_trusting))
        if plan.length is not None:
            return plan.length
        if self._counted is None or self._counted[0] is not self._plan:
            plan = with_recovery(one_pass(self._plan), settings.error_mode)
            self._counted = self._plan, count_items(plan, self._epochs.upcoming_pass())
        return self._counted[1]

    def __len__(self) -> int:
        return self.get_dataset_size()

    def __bool__(self) -> bool:
        return True  # `if dataset:` must not run a generator to count it

    def __getitem__(self, index: int) -> list[Any]:
        """The row or batch at that position in the next pass, as a list of Tensors."""
        position = check.integer("index", index)
        position += len(self) if position < 0 else 0
        found = self._peek(position, 1) if position >= 0 else []
        if not found:
            raise IndexError(f"the dataset has no row {index}")
        return list(map(as_tensors, found[0]))

    def get_batch_size(self) -> int:
        """-1 if a function or a batch sampler decides it."""
        for node in self._nodes():
            if isinstance(node, Batch):
                return node.size
            if isinstance(node, BatchBy) or (isinstance(node, Fetch) and node.is_batched):
                return -1
        return 1

    def get_repeat_count(self) -> int:
        return next((node.count or -1 for node in self._nodes() if isinstance(node, Repeat)), 1)

    def get_class_indexing(self) -> dict[str, int]:
        """The number of each class name, from the nearest column that has them."""
        roles = (field.role for node in self._nodes() for field in node.schema.values())
        labels = next((role for role in roles if isinstance(role, ClassLabel)), ClassLabel((), ()))
        return dict(zip(labels.names, labels.indices, strict=True))

    def num_classes(self) -> int | None:
        return len(self.get_class_indexing()) or None

    def output_shapes(self, estimate: bool = False) -> list[list[int | None]]:
        """The first row's shapes. With `estimate`, a size that varies in the first few is None."""
        count = _ESTIMATE_ITEMS if check.flag("estimate", estimate) else 1
        rows = self._peek_unless(lambda field: field.is_fixed, count)
        shapes = [common_shape(map(np.shape, values)) for values in zip(*rows, strict=True)]
        return [list(shape or ()) for shape in shapes or [f.shape for f in self.schema.values()]]

    def output_types(self) -> list[np.dtype[Any]]:
        rows = self._peek_unless(lambda field: field.dtype != UNKNOWN, 1)
        fields = self.schema.values()
        dtypes = [dtype_of(np.asarray(v)) for v in rows[0]] if rows else [f.dtype for f in fields]
        return [dtype.as_numpy() for dtype in dtypes]

    def _nodes(self) -> list[Node]:
        return list(self._plan.rebuilt(lambda n: n.plan if isinstance(n, Cache) else n).walk())

    def _peek_unless(self, is_known: Callable[[Field], bool], count: int) -> list[tuple[Any, ...]]:
        return [] if all(map(is_known, self.schema.values())) else self._peek(0, count)

    def _peek(self, start: int, count: int) -> list[tuple[Any, ...]]:
        plan = Slice(with_recovery(self._plan, settings.error_mode), start, count)
        run = Run(plan, [Span(self._epochs.upcoming_pass())], user_arrays)
        try:
            return [
                row for block in run.blocks() for row in zip(*block.columns.values(), strict=True)
            ]
        finally:
            run.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.schema})"


def _trusting(node: Node) -> Node:
    return replace(node, trusts_length=True) if isinstance(node, Pull) else node
