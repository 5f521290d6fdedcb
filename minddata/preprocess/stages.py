"""The ops that a model stands for. Users' Python is kept apart, since it must run once per row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from minddata.core import column
from minddata.core.column import Column
from minddata.core.dtype import dtype_of
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.core.values import as_array
from minddata.ops.base import Op
from minddata.ops.function import Function
from minddata.preprocess.actions import LastPass
from minddata.preprocess.chain import Chain, blamed_on
from minddata.preprocess.port import Port, are_rows

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Steps(Op):
    """The chains of all inputs, or of all outputs. Each takes its planes from the columns."""

    title: str
    chains: tuple[Chain, ...]

    def __post_init__(self) -> None:
        self._set(keeps_column_count=all(len(chain.planes) == 1 for chain in self.chains))

    @property
    def name(self) -> str:
        return self.title

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return [chain.infer(planes) for chain, planes in self._shares(fields)]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return [_run(chain, planes) for chain, planes in self._shares(columns)]

    def on_row(self, *values: Any) -> tuple[Array, ...]:
        blocks = [as_array(value)[None] for value in values]
        return tuple(column.rows(chain.run(planes))[0] for chain, planes in self._shares(blocks))

    def _shares(self, values: Sequence[T]) -> Iterator[tuple[Chain, Sequence[T]]]:
        _check_count(values, [port for chain in self.chains for port in chain.planes])
        for chain in self.chains:
            yield chain, values[: len(chain.planes)]
            values = values[len(chain.planes) :]


def _run(chain: Chain, columns: Sequence[Column]) -> Column:
    planes = [column.load(values) for values in columns]
    blocks = [plane for plane in planes if isinstance(plane, np.ndarray)]
    if len(blocks) == len(planes):
        return chain.run(blocks)
    rows = zip(*map(column.rows, planes), strict=True)
    results = [chain.run([plane[None] for plane in row]) for row in rows]
    if isinstance(results[0], LastPass):
        return column.concat(results)
    return [column.rows(result)[0] for result in results]


@dataclass(frozen=True, eq=False)
class Forward:
    """Calls a user's model with batches, and holds it to the ports that it declared."""

    function: Callable[..., Any]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """Shows whether the function asks for an `rng`."""
        return self.function

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        _check_count(fields, self.inputs)
        for port, field in zip(self.inputs, fields, strict=True):
            port.accept(field)
        if any(field.shape is None for field in fields):
            return [Field(port.dtype) for port in self.outputs]
        as_row = are_rows(self.inputs, fields)
        return [port.field(port.shape, as_row) for port in self.outputs]

    def __call__(self, *values: Any, **options: Any) -> tuple[Array, ...]:
        _check_count(values, self.inputs)
        arrays = [as_array(value) for value in values]
        as_row = are_rows(self.inputs, [Field(shape=array.shape) for array in arrays])
        batches = [_fitted(*pair, False) for pair in zip(self.inputs, arrays, strict=True)]
        results = self.function(*batches, **options)
        with blamed_on("its result"):
            pairs = zip(self.outputs, self._in_order(results), strict=True)
            return tuple(_fitted(port, as_array(result), as_row) for port, result in pairs)

    def _in_order(self, results: Any) -> Sequence[Any]:
        if isinstance(results, Mapping):
            if missing := [port.name for port in self.outputs if port.name not in results]:
                raise ValueError(f"{missing} are not among the keys {list(results)}")
            return [results[port.name] for port in self.outputs]
        results = results if isinstance(results, tuple | list) else [results]
        _check_count(results, self.outputs)
        return list(results)


def _fitted(port: Port, array: Array, as_row: bool) -> Array:
    shape: Any = port.field(port.accept(Field(dtype_of(array), array.shape)), as_row).shape
    return array if shape == array.shape else array.reshape(shape)


@dataclass(frozen=True, eq=False)
class Declared(Function):
    """A function that can say what it takes and gives."""

    title: str
    declare: Callable[[Sequence[Field]], list[Field]]

    @property
    def name(self) -> str:
        return self.title

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return self.declare(fields)


def steps_op(title: str, chains: Sequence[Chain]) -> Op:
    steps = Steps(title, tuple(chains))
    if any(chain.has_functions for chain in chains):
        return Declared(steps.on_row, title, steps.infer)
    return steps


def _check_count(values: Sequence[object], ports: Sequence[Port]) -> None:
    if len(values) != len(ports):
        raise ValueError(
            f"expected one array for each of {', '.join(map(str, ports))}; got {len(values)}"
        )
