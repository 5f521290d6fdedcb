"""A linear map over all the values of an image."""

import math
from dataclasses import dataclass

import numpy as np

from minddata.core.dtype import UNKNOWN, DataType
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.ops.kinds import check_numbers
from minddata.ops.shortcuts import OnArrays


def _own_floats(name: str, value: object) -> Array:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a numpy array of numbers, not {value!r}")
    return value.astype(np.result_type(value, np.float32))


@dataclass(frozen=True, eq=False)
class LinearTransformation(OnArrays):
    """`(image.ravel() - mean_vector) @ transformation_matrix`, in the image's shape.

    This is how whitening is applied. The result is float32, or float64 if any operand needs it.

    >>> LinearTransformation(2 * np.eye(2), np.ones(2))(np.float32([[[3, 4]]])).tolist()
    [[[4.0, 6.0]]]
    """

    transformation_matrix: Array
    mean_vector: Array

    def __post_init__(self) -> None:
        matrix = _own_floats("transformation_matrix", self.transformation_matrix)
        mean = _own_floats("mean_vector", self.mean_vector)
        if mean.ndim != 1 or matrix.shape != mean.shape * 2:
            raise ValueError(
                "transformation_matrix must be (D, D) and mean_vector (D,), "
                f"not {matrix.shape} and {mean.shape}"
            )
        self._set(transformation_matrix=matrix, mean_vector=mean)

    def output(self, field: Field) -> Field:
        check_numbers(field)
        count = len(self.mean_vector)
        if field.is_fixed and math.prod(size or 0 for size in field.shape or ()) != count:
            raise ValueError(f"takes images of {count} values, as its matrix has; not {field}")
        if field.dtype == UNKNOWN:
            return Field(UNKNOWN, field.shape, field.layout)
        dtype = np.result_type(field.dtype.as_numpy(), self.transformation_matrix, self.mean_vector)
        return Field(DataType(dtype), field.shape, field.layout)

    def compute(self, value: Array) -> Array:
        centred = value.ravel() - self.mean_vector
        return np.asarray(centred @ self.transformation_matrix).reshape(value.shape)
