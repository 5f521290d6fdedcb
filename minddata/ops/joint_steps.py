"""The steps of ops on several columns that have roles."""

from __future__ import annotations

from collections.abc import Sequence

from minddata.core import column
from minddata.core.column import Column, RowError
from minddata.core.keys import Draws
from minddata.core.typing import Array
from minddata.ops.fused import FusedStep
from minddata.ops.joint import Jointly, Only, common_sizes
from minddata.ops.kinds import sizes_of
from minddata.ops.pictures import Pictures, as_input
from minddata.ops.steps import Numbered, PlainStep, Step, form_of, forms_to_check


class OnlyStep(Step):
    """`inner` on some of the columns."""

    def __init__(self, ops: Sequence[Numbered], inner: Step) -> None:
        super().__init__(ops)
        self._inner = inner

    def run(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        only = self.ops[0].op
        assert isinstance(only, Only)
        try:
            return only.spliced(columns, self._inner.run(only.chosen(columns), keys))
        except RowError as failure:
            before = [column.select(values, slice(failure.row)) for values in columns]
            done = only.spliced(before, failure.done) if failure.row else []
            raise RowError(failure.row, done, failure.error, failure.by) from failure.error


class JointStep(PlainStep):
    """Each image runs through a fused step of its own, and the annotations follow its sizes."""

    def __init__(self, ops: Sequence[Numbered]) -> None:
        super().__init__(ops)
        self._geometric = [(op, number) for op, number in ops if isinstance(op, Jointly)]
        self._images = self._geometric[0][0].cast.images if self._geometric else []
        chains: dict[int, list[Numbered]] = {}
        for op, number in ops:
            assert isinstance(op, Only | Jointly)
            for position in [op.start] if isinstance(op, Only) else self._images:
                chains.setdefault(position, []).append(Numbered(op.op, number))
        self._fused = {position: FusedStep(chain) for position, chain in chains.items()}

    def _apply(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        results = [as_input(values) for values in columns]
        if self._geometric:
            has_pictures = any(isinstance(values, Pictures) for values in results)
            if has_pictures or not self._images:
                return super()._apply(results, keys)
        forms = tuple(map(form_of, results))
        self._check(forms, 0, None)
        of_images = []
        for position, step in self._fused.items():
            values = column.load(results[position])
            for form in forms_to_check(values)[1:]:
                self._check((*forms[:position], form, *forms[position + 1 :]), 0, None)
            results[position], decoded = step.transform(values, forms[position], keys)
            if position in self._images:
                of_images.append(decoded or sizes_of(values))
        if self._geometric:
            sizes = common_sizes(of_images)
            for op, number in self._geometric:
                results, path = op.follow(results, Draws(keys, number), sizes)
                sizes = path.stages[-1]
        return results
