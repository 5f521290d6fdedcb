"""The typed array that iterators deliver."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from minddata.core.dtype import DataType, dtype_of
from minddata.core.typing import Array
from minddata.core.values import as_array, for_user


class Tensor(NDArrayOperatorsMixin):
    """An array with a `DataType`. numpy, torch and JAX take it without a copy.

    Arithmetic and comparisons give numpy arrays.

    >>> tensor = Tensor([[1, 2]], "uint8")
    >>> tensor.dtype, tensor.shape, tensor.asnumpy().tolist()
    (DataType('uint8'), (1, 2), [[1, 2]])
    """

    __slots__ = ("_array",)

    def __init__(self, data: Any, dtype: object = None) -> None:
        array = as_array(data)
        if array.dtype.kind == "O":
            if dtype_of(array) == "unknown":
                raise TypeError("a tensor holds numbers, booleans, strings or bytes; not a dict")
            array = for_user(array)
        if dtype is not None:
            array = array.astype(DataType.require("dtype", dtype).as_numpy(), copy=False)
        self._array = array

    @classmethod
    def wrap(cls, array: Array) -> Tensor:
        """A Tensor over an array that is known to be valid."""
        tensor = cls.__new__(cls)
        tensor._array = array
        return tensor

    @property
    def dtype(self) -> DataType:
        return dtype_of(self._array)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    def asnumpy(self) -> Array:
        """The array itself, not a copy."""
        return self._array

    def item(self) -> Any:
        return self._array.item()

    def tolist(self) -> Any:
        return self._array.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is None:
            return np.asarray(self._array, dtype)
        return np.array(self._array, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = tuple(map(_unwrapped, options["out"]))
        return getattr(ufunc, method)(*map(_unwrapped, inputs), **options)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Tensor:
        return Tensor.wrap(np.asarray(self._array[_unwrapped(index)]))

    def __setitem__(self, index: Any, value: Any) -> None:
        self._array[_unwrapped(index)] = _unwrapped(value)

    def __bool__(self) -> bool:
        return bool(self._array)

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        return self._array.__index__()

    def __str__(self) -> str:
        return str(self._array)

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, value={self._array})"


def as_tensors(value: Any) -> Any:
    """A delivered array as a Tensor, and likewise the arrays in a dict."""
    if isinstance(value, np.ndarray):
        return Tensor.wrap(value)
    return {k: as_tensors(v) for k, v in value.items()} if isinstance(value, dict) else value


def _unwrapped(value: Any) -> Any:
    return value.asnumpy() if isinstance(value, Tensor) else value
