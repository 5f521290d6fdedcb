"""Change a column's dtype."""

from dataclasses import dataclass
from typing import ClassVar

from minddata.core import check
from minddata.core.dtype import DataType
from minddata.core.roles import ClassLabel
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.pointwise import cast
from minddata.ops.kinds import Pointwise, check_numbers


@dataclass(frozen=True)
class TypeCast(Pointwise):
    """Cast numbers as C does: floats truncate towards zero, and integers wrap round.

    >>> TypeCast("uint8")([2.7, 300]).tolist()
    [2, 44]
    """

    data_type: object
    is_faster_than_a_table: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._set(data_type=check.number_type("data_type", self.data_type))

    def output(self, field: Field) -> Field:
        check_numbers(field)
        role = field.role if isinstance(field.role, ClassLabel) else None
        return Field(DataType(self.data_type), field.shape, field.layout, role)

    def compute(self, value: Array) -> Array:
        return cast(value, DataType(self.data_type).as_numpy())
