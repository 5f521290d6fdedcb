"""The change of dtype that `transforms.TypeCast` and `vision.ToType` both are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from minddata.core import check
from minddata.core.dtype import DataType
from minddata.core.roles import EncodedImage
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.pointwise import cast
from minddata.ops.kinds import Pointwise, check_numbers


@dataclass(frozen=True)
class CastTo(Pointwise):
    data_type: object
    is_faster_than_a_table: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._set(data_type=check.number_type("data_type", self.data_type))

    def output(self, field: Field) -> Field:
        check_numbers(field)
        role = None if isinstance(field.role, EncodedImage) else field.role
        return Field(DataType(self.data_type), field.shape, field.layout, role)

    def compute(self, value: Array) -> Array:
        return cast(value, self._dtype)

    @cached_property
    def _dtype(self) -> np.dtype[Any]:
        return DataType(self.data_type).as_numpy()
