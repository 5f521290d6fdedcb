"""The nodes of a plan. Each knows its schema and length, and checks its columns when it is made."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from minddata.core.schema import Field, RowSchema
from minddata.ops.function import Function, infer_chain
from minddata.ops.fusion import fuse
from minddata.ops.steps import Numbered, Step
from minddata.order.sampling import Sampling
from minddata.plan.source import Source

N = TypeVar("N", bound="Node")


class Node(ABC):
    schema: RowSchema
    length: int | None
    """Items in one pass; None if it never ends."""

    def __post_init__(self) -> None:
        self.__dict__.update(schema=self._schema(), length=self._length())

    @abstractmethod
    def _schema(self) -> RowSchema: ...

    @abstractmethod
    def _length(self) -> int | None: ...

    @abstractmethod
    def __str__(self) -> str: ...

    def walk(self) -> Iterator[Node]:
        """This node and all that feed it, the source last."""
        node = self
        while isinstance(node, Unary):
            yield node
            node = node.child
        yield node

    def find(self, kind: type[N]) -> list[N]:
        return [node for node in self.walk() if isinstance(node, kind)]

    @property
    def runs_user_code(self) -> bool:
        functions = any(node.has_functions for node in self.find(Map))
        return functions or any(node.source.runs_user_code for node in self.find(Read))


@dataclass(frozen=True, eq=False)
class Read(Node):
    source: Source
    sampling: Sampling
    columns: tuple[str, ...]

    def _schema(self) -> RowSchema:
        return self.source.schema.select(self.columns)

    def _length(self) -> int:
        return self.sampling.length(len(self.source))

    def __str__(self) -> str:
        return f"read {self.source}, {self.sampling}"


@dataclass(frozen=True, eq=False)
class Unary(Node):
    child: Node

    def _schema(self) -> RowSchema:
        return self.child.schema

    def _length(self) -> int | None:
        return self.child.length


@dataclass(frozen=True, eq=False)
class Map(Unary):
    ops: tuple[Numbered, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    max_calls: int | None = None
    """How many threads may be inside this node's Python functions at once."""

    @property
    def has_functions(self) -> bool:
        return any(isinstance(op, Function) for op, _ in self.ops)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return fuse(self.ops)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in self.__dict__.items() if name != "steps"}

    def _schema(self) -> RowSchema:
        fields: Sequence[Field] = list(self.child.schema.select(self.inputs).values())
        fields = infer_chain([op for op, _ in self.ops], fields, len(self.outputs))
        if len(fields) != len(self.outputs):
            raise ValueError(f"the operations give {len(fields)} columns, not {list(self.outputs)}")
        produced = list(zip(self.outputs, fields, strict=True))
        before = self.child.schema.items()
        if len(produced) == len(self.inputs):
            in_place = dict(zip(self.inputs, produced, strict=True))
            return RowSchema(in_place.get(name, (name, field)) for name, field in before)
        return RowSchema([*produced, *(item for item in before if item[0] not in self.inputs)])

    def __str__(self) -> str:
        columns = ", ".join(self.inputs)
        if self.outputs != self.inputs:
            columns += f" -> {', '.join(self.outputs)}"
        return f"map {columns}: {' | '.join(map(str, self.steps))}"


@dataclass(frozen=True, eq=False)
class Batch(Unary):
    size: int
    drop_remainder: bool

    def _schema(self) -> RowSchema:
        rows, size = self.child.length, self.size
        is_even = rows is None or self.drop_remainder or rows % size == 0
        leading = size if is_even else rows if rows is not None and rows < size else None
        return RowSchema(
            (name, field.batched(leading)) for name, field in self.child.schema.items()
        )

    def _length(self) -> int | None:
        rows = self.child.length
        if rows is None:
            return None
        return rows // self.size if self.drop_remainder else -(-rows // self.size)

    def __str__(self) -> str:
        return f"batch {self.size}{', dropping the remainder' * self.drop_remainder}"


@dataclass(frozen=True, eq=False)
class Shuffle(Unary):
    window: int

    def __str__(self) -> str:
        return f"shuffle within {self.window}"


@dataclass(frozen=True, eq=False)
class Repeat(Unary):
    count: int | None

    def _length(self) -> int | None:
        rows = self.child.length
        if rows is None or rows == 0:
            return rows
        return None if self.count is None else rows * self.count

    def __str__(self) -> str:
        return f"repeat {'for ever' if self.count is None else self.count}"


@dataclass(frozen=True, eq=False)
class Slice(Unary):
    """`skip` and `take`."""

    start: int
    count: int | None

    def _length(self) -> int | None:
        if self.child.length is None:
            return self.count
        return len(range(self.child.length)[self.start :][: self.count])

    def __str__(self) -> str:
        return f"skip {self.start}" if self.count is None else f"take {self.count}"


@dataclass(frozen=True, eq=False)
class Select(Unary):
    """`project` and `rename`: the columns `inputs`, in that order, under the names `outputs`."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def _schema(self) -> RowSchema:
        fields = self.child.schema.select(self.inputs).values()
        return RowSchema(zip(self.outputs, fields, strict=True))

    def __str__(self) -> str:
        pairs = zip(self.inputs, self.outputs, strict=True)
        return f"select {', '.join(a if a == b else f'{a} as {b}' for a, b in pairs)}"
