"""Bilinear interpolation of several channels at once, for use inside kernels.

numba vectorises whole loops only, and a loop over three channels is too short for that.
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types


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

    It does so in float32 for `lanes` neighbouring values, which is a literal. The arrays are
    contiguous and have one axis; nothing checks the indices.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    count, element = lanes.literal_value, upper.dtype
    floats = ir.VectorType(ir.FloatType(), count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, upper_line, lower_line, first, second, x_weight, y_weight, target, index = arguments

        def address(kind: Any, array: Any, offset: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            vector = ir.VectorType(context.get_data_type(kind.dtype), count)
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        def load(line: Any, offset: Any) -> Any:
            values = builder.load(address(upper, line, offset), align=1)
            if isinstance(element, types.Integer):
                return (builder.sitofp if element.signed else builder.uitofp)(values, floats)
            return values if element == types.float32 else builder.fptrunc(values, floats)

        def mix(start: Any, end: Any, weight: Any) -> Any:
            weights = floats(ir.Undefined)
            for lane in range(count):
                weights = builder.insert_element(weights, weight, ir.IntType(32)(lane))
            return builder.fadd(start, builder.fmul(builder.fsub(end, start), weights))

        top, bottom = (
            mix(load(line, first), load(line, second), x_weight)
            for line in (upper_line, lower_line)
        )
        builder.store(mix(top, bottom, y_weight), address(out, target, index), align=1)

    weight = types.float32
    return types.void(lanes, upper, upper, left, right, weight, weight, out, at), generate


blend = extending.intrinsic(prefer_literal=True)(_blend)
