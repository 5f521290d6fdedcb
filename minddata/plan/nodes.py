"""The basic nodes of a plan. Each knows its schema and length, and checks itself when made."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from minddata.core.roles import Role, renamed
from minddata.core.schema import Field, RowSchema
from minddata.ops.binding import geometry_in, with_role_of
from minddata.ops.function import infer_chain
from minddata.ops.fusion import fuse
from minddata.ops.steps import Numbered, Step
from minddata.order.sampling import Sampling, Stage
from minddata.order.stages import chain_length
from minddata.plan.source import SizedSource, StreamSource, Workers

N = TypeVar("N", bound="Node")


class Node(ABC):
    schema: RowSchema
    length: int | None
    """Items in one pass; None if it never ends, or if only running it can tell."""
    is_stream = False
    """Whether an item depends on the ones before, so that a position alone cannot find it."""

    def __post_init__(self) -> None:
        self.__dict__.update(schema=self._schema(), length=self._length())

    @abstractmethod
    def _schema(self) -> RowSchema: ...

    @abstractmethod
    def _length(self) -> int | None: ...

    @abstractmethod
    def __str__(self) -> str: ...

    @property
    def children(self) -> Sequence[Node]:
        return ()

    def with_children(self, children: Sequence[Node]) -> Node:
        return replace(self)  # type: ignore[type-var]

    def rebuilt(self, change: Callable[[Node], Node] = lambda node: node) -> Node:
        """A copy with fresh lengths, in which `change` had each node, from the sources up."""
        return change(self.with_children([child.rebuilt(change) for child in self.children]))

    def walk(self) -> Iterator[Node]:
        """This node, and then all that feed it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def find(self, kind: type[N]) -> list[N]:
        return [node for node in self.walk() if isinstance(node, kind)]

    @property
    def is_indexed(self) -> bool:
        return not any(node.is_stream for node in self.walk())

    # Each of these holds for a node if it holds for a child, unless the node says otherwise.

    @property
    def is_endless(self) -> bool:
        return self.length is None and any(child.is_endless for child in self.children)

    @property
    def runs_user_code(self) -> bool:
        return any(child.runs_user_code for child in self.children)

    @property
    def reshuffles(self) -> bool:
        return any(child.reshuffles for child in self.children)

    def samplings(self) -> list[Sampling]:
        return [each for child in self.children for each in child.samplings()]

    @property
    def is_sharded(self) -> bool:
        return any(each.is_sharded for each in self.samplings())

    @property
    def batch_depth(self) -> int:
        return max((child.batch_depth for child in self.children), default=0)

    @property
    def rows_per_item(self) -> int:
        return max((child.rows_per_item for child in self.children), default=1)


class Staged(Node):
    """A node that samplers act on."""

    stages: tuple[Stage, ...]

    @property
    def reshuffles(self) -> bool:
        return any(stage.is_random for stage in self.stages) or super().reshuffles

    def samplings(self) -> list[Sampling]:
        return [*(each for each in self.stages if isinstance(each, Sampling)), *super().samplings()]


@dataclass(frozen=True, eq=False)
class Read(Staged):
    source: SizedSource
    stages: tuple[Stage, ...]
    columns: tuple[str, ...]

    def _schema(self) -> RowSchema:
        return self.source.schema.select(self.columns)

    def _length(self) -> int:
        return chain_length(self.stages, len(self.source))

    @property
    def runs_user_code(self) -> bool:
        return self.source.runs_user_code

    def __str__(self) -> str:
        return ", ".join([f"read {self.source}", *map(str, self.stages)])


@dataclass(frozen=True, eq=False)
class Pull(Node):
    source: StreamSource
    trusts_length: bool = False

    @property
    def is_stream(self) -> bool:  # type: ignore[override]
        return self.length is None

    def _schema(self) -> RowSchema:
        return self.source.schema

    def _length(self) -> int | None:
        return self.source.declared_length() if self.trusts_length else None

    @property
    def runs_user_code(self) -> bool:
        return self.source.runs_user_code

    def __str__(self) -> str:
        return f"pull {self.source}"


@dataclass(frozen=True, eq=False)
class Unary(Node):
    child: Node

    @property
    def children(self) -> Sequence[Node]:
        return (self.child,)

    def with_children(self, children: Sequence[Node]) -> Node:
        return replace(self, child=children[0])

    def _schema(self) -> RowSchema:
        return self.child.schema

    def _length(self) -> int | None:
        return self.child.length


@dataclass(frozen=True, eq=False)
class Map(Unary):
    ops: tuple[Numbered, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    workers: Workers = Workers()  # noqa: RUF009
    keeps_inputs: bool = False
    """Whether the outputs join the columns, for a node above, and leave the inputs untouched."""

    @property
    def has_functions(self) -> bool:
        return any(op.runs_user_code for op, _ in self.ops)

    @property
    def runs_user_code(self) -> bool:
        return self.has_functions or self.child.runs_user_code

    @property
    def has_random_geometry(self) -> bool:
        return any(op.is_random for op in geometry_in([op for op, _ in self.ops]))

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
        before = self.child.schema
        if self.keeps_inputs:
            return RowSchema([*before.items(), *zip(self.outputs, fields, strict=True)])
        others = {name: name for name in before if name not in self.inputs}
        if len(fields) == len(self.inputs):
            names = others | dict(zip(self.inputs, self.outputs, strict=True))
            after = {**before, **dict(zip(self.inputs, fields, strict=True))}
            return RowSchema(
                (names[name], _renamed(with_role_of(before[name], after[name]), names))
                for name in before
            )
        stay = others | {name: name for name in self.outputs if name in self.inputs}
        produced = []
        for position, (name, field) in enumerate(zip(self.outputs, fields, strict=True)):
            # A role from the ops belongs to one of several views, each with all the columns.
            view = self.outputs[position - position % len(self.inputs) :]
            names = others | dict(zip(self.inputs, view, strict=False)) if field.role else stay
            field = with_role_of(before[name], field) if name in self.inputs else field
            produced.append((name, _renamed(field, names)))
        return RowSchema([*produced, *((name, _renamed(before[name], stay)) for name in others)])

    def __str__(self) -> str:
        columns = ", ".join(self.inputs)
        if self.outputs != self.inputs:
            columns += f" -> {', '.join(self.outputs)}"
        place = f" (in {self.workers.limit} processes)" * self.workers.in_processes
        return f"map {columns}: {' | '.join(map(str, self.steps))}{place}"


@dataclass(frozen=True, eq=False)
class Select(Unary):
    """`project`, `rename` and `with_roles`: the columns `inputs`, under the names `outputs`."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    roles: tuple[tuple[str, Role | None], ...] = ()
    """New roles for some of the inputs."""

    def _schema(self) -> RowSchema:
        fields = dict(self.child.schema.select(self.inputs))
        fields |= {name: replace(fields[name], role=r) for name, r in self.roles if name in fields}
        names = dict(zip(self.inputs, self.outputs, strict=True))
        return RowSchema((names[name], _renamed(field, names)) for name, field in fields.items())

    def __str__(self) -> str:
        if self.roles:
            return f"roles {', '.join(f'{name}: {role}' for name, role in self.roles)}"
        pairs = zip(self.inputs, self.outputs, strict=True)
        return f"select {', '.join(a if a == b else f'{a} as {b}' for a, b in pairs)}"


def _renamed(field: Field, names: Mapping[str, str]) -> Field:
    role = renamed(field.role, names)
    return field if role is field.role else replace(field, role=role)


def below_row_wise(node: Node) -> Node:
    """The first node under any maps and selects: the one that decides the order."""
    return below_row_wise(node.child) if isinstance(node, Map | Select) else node


def with_base(node: Node, base: Node) -> Node:
    """`node` with `base` in the place of `below_row_wise(node)`."""
    return (
        replace(node, child=with_base(node.child, base)) if isinstance(node, Map | Select) else base
    )
