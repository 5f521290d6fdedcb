"""The base class of every transform."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from minddata.core import column
from minddata.core.column import Column
from minddata.core.dtype import UNKNOWN
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array

if TYPE_CHECKING:
    from minddata.ops.direct import DirectCall


class Transform(ABC):
    """Something that `map` takes and that can be called directly: a frozen dataclass.

    Its `__post_init__` checks the arguments.
    """

    @abstractmethod
    def parts(self) -> Sequence[Op]:
        """The ops that this stands for, in order."""

    def __call__(self, *values: Any) -> Any:
        """Transform one row: an array, Tensor or PIL image for each column."""
        return self._direct(values)

    @cached_property
    def _direct(self) -> DirectCall:
        from minddata.ops.direct import DirectCall  # it builds on the kinds, which build on this

        return DirectCall(self.parts())

    def _set(self, **arguments: object) -> None:
        """Store checked arguments in their normal form."""
        self.__dict__.update(arguments)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_direct"}


class Op(Transform):
    """One step. Subclass one of its kinds, since fusion goes by kind."""

    is_random: ClassVar[bool] = False
    keeps_column_count: ClassVar[bool] = True
    """Whether it always gives as many columns as it takes."""
    keeps_file_names: ClassVar[bool] = False
    """Whether an encoded picture comes out as the same picture, so that its path still holds."""
    takes_unwritten: ClassVar[bool] = False
    """Whether `apply` can add its work to the last pass of an `Unwritten` column."""

    def parts(self) -> Sequence[Op]:
        return (self,)

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def runs_user_code(self) -> bool:
        return False

    def bound_to(self, fields: Sequence[Field]) -> Op:
        """The op that `map` runs on such columns. Only here does it see their roles."""
        return self

    @abstractmethod
    def infer(self, fields: Sequence[Field]) -> list[Field]:
        """The outputs for these inputs. Raises as soon as what is known of them is wrong."""

    @abstractmethod
    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        """The plain implementation, for rows whose fields `infer` accepted."""


class OneToOne(Op):
    """An op from one column to one."""

    @abstractmethod
    def output(self, field: Field) -> Field: ...

    @abstractmethod
    def compute(self, value: Array) -> Array:
        """One row's result. It must leave `value` as it is."""

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return [self.output(only(fields))]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return [[self.compute(row) for row in column.rows(columns[0])]]


def only(fields: Sequence[Field]) -> Field:
    if len(fields) != 1:
        raise ValueError(
            f"takes one column, not {len(fields)}; give it a map of its own, "
            "or say what the others are with with_roles()"
        )
    return fields[0]


def infer_named(op: Op, fields: Sequence[Field]) -> list[Field]:
    """`op.infer`, with the op's name before any complaint."""
    try:
        for field in fields:
            if field.dtype == UNKNOWN and field.foreign_type is not None:
                raise TypeError(f"a tensor cannot hold {field.foreign_type}")
        return op.infer(fields)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{op.name}: {error}") from None
