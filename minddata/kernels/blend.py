"""Interpolation of several channels at once, for use inside kernels.

numba vectorises whole loops only, and a loop over three channels is too short for that. The arrays
here are contiguous and have one axis; nothing checks the indices.
"""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

HALF = np.dtype([("bits", np.uint16)])
"""The view in which these functions read float16, which numba lacks."""


class _Lanes:
    """Writes the code for vectors of `count` float32."""

    def __init__(self, context: Any, builder: Any, count: int) -> None:
        self._context, self._builder, self._count = context, builder, count
        self.floats = ir.VectorType(ir.FloatType(), count)

    def _address(self, kind: Any, array: Any, offset: Any, element: Any) -> Any:
        data = self._context.make_array(kind)(self._context, self._builder, array).data
        vector = ir.VectorType(element, self._count)
        return self._builder.bitcast(self._builder.gep(data, [offset]), vector.as_pointer())

    def load(self, kind: Any, array: Any, offset: Any) -> Any:
        builder, element = self._builder, kind.dtype
        is_half = isinstance(element, types.Record)
        stored = ir.IntType(16) if is_half else self._context.get_data_type(element)
        values = builder.load(self._address(kind, array, offset, stored), align=1)
        if is_half:
            return self._from_halves(values)
        if isinstance(element, types.Integer):
            return (builder.sitofp if element.signed else builder.uitofp)(values, self.floats)
        return values if element == types.float32 else builder.fptrunc(values, self.floats)

    def _from_halves(self, halves: Any) -> Any:
        """By their bits, since LLVM's own cast needs a library on processors that lack it."""
        builder, ints = self._builder, ir.VectorType(ir.IntType(32), self._count)

        def each(value: int) -> Any:
            return ints([value] * self._count)

        bits = builder.shl(builder.sext(halves, ints), each(13))
        finite = builder.bitcast(builder.and_(bits, each(0x8FFFE000)), self.floats)
        finite = builder.fmul(finite, self.floats([2.0**112] * self._count))
        other = builder.bitcast(builder.or_(bits, each(0x7F800000)), self.floats)
        exponent = each(0x0F800000)
        is_finite = builder.icmp_unsigned("!=", builder.and_(bits, exponent), exponent)
        return builder.select(is_finite, finite, other)

    def store(self, values: Any, kind: Any, array: Any, offset: Any) -> None:
        self._builder.store(values, self._address(kind, array, offset, ir.FloatType()), align=1)

    def times(self, values: Any, weight: Any) -> Any:
        weights = self.floats(ir.Undefined)
        for lane in range(self._count):
            weights = self._builder.insert_element(weights, weight, ir.IntType(32)(lane))
        return self._builder.fmul(values, weights)


def _value_at(typing_context: Any, line: Any, at: Any) -> Any:
    """`line[at]` as float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _Lanes(context, builder, 1).load(line, *arguments)
        return builder.extract_element(values, ir.IntType(32)(0))

    return types.float32(line, at), generate


def _blend(
    typing_context: Any,
    lanes: Any,
    upper: Any,
    lower: Any,
    left: Any,
    right: Any,
    across: Any,
    down: Any,
    out: Any,
    at: Any,
) -> Any:
    """Blend `left` with `right` in both lines, then `upper` with `lower`, into `out[at]`.

    It does so in float32 for `lanes` neighbouring values, which is a literal.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, upper_line, lower_line, first, second, x_weight, y_weight, target, index = arguments
        code = _Lanes(context, builder, lanes.literal_value)

        def mix(start: Any, end: Any, weight: Any) -> Any:
            return builder.fadd(start, code.times(builder.fsub(end, start), weight))

        top, bottom = (
            mix(code.load(upper, line, first), code.load(upper, line, second), x_weight)
            for line in (upper_line, lower_line)
        )
        code.store(mix(top, bottom, y_weight), out, target, index)

    weight = types.float32
    return types.void(lanes, upper, upper, left, right, weight, weight, out, at), generate


def _sum_pixels(
    typing_context: Any,
    line: Any,
    start: Any,
    weights: Any,
    first: Any,
    pairs: Any,
    out: Any,
    at: Any,
) -> Any:
    """Sum `pairs` of RGB pixels from `line[start]`, by weights from `weights[first]`, to `out[at]`.

    It reads two values past the last pixel, and writes one past the sum.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, offset, shares, share, count, target, index = arguments
        code, two, eight = (_Lanes(context, builder, size) for size in (4, 2, 8))

        def picked(vector: Any, *lanes: int) -> Any:
            mask = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
            return builder.shuffle_vector(vector, vector, mask)

        total = cgutils.alloca_once_value(builder, code.floats([-0.0] * 4))
        with cgutils.for_range(builder, count) as loop:
            pair, constant = loop.index, loop.index.type
            pixels = eight.load(line, values, builder.add(offset, builder.mul(pair, constant(6))))
            both = two.load(weights, shares, builder.add(share, builder.mul(pair, constant(2))))
            terms = builder.fmul(pixels, picked(both, 0, 0, 0, 1, 1, 1, 1, 1))
            summed = builder.fadd(picked(terms, 0, 1, 2, 3), picked(terms, 3, 4, 5, 6))
            builder.store(builder.fadd(builder.load(total), summed), total)
        code.store(builder.load(total), out, target, index)

    number = types.int64
    return types.void(line, number, weights, number, number, out, number), generate


value_at = extending.intrinsic(_value_at)
blend = extending.intrinsic(prefer_literal=True)(_blend)
sum_pixels = extending.intrinsic(_sum_pixels)
