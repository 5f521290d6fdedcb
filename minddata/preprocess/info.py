"""What the builder collects about one input or output. Every method returns its own object."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from minddata.core import check
from minddata.core.dtype import DataType, dtype_of
from minddata.core.layout import Layout
from minddata.core.typing import Shape
from minddata.core.values import as_array
from minddata.kernels.taps import ResizeAlgorithm
from minddata.preprocess.color import ConvertColor, ReverseChannels
from minddata.preprocess.formats import ColorFormat
from minddata.preprocess.geometry import ConvertLayout, Crop, Pad, PaddingMode, Permute, Resize
from minddata.preprocess.port import as_shape, as_text
from minddata.preprocess.step import Step
from minddata.preprocess.values import ConvertElementType, Custom, Mean, Scale


class ModelInfo:
    """The model's side of an input or output."""

    layout: Layout | None = None

    def set_layout(self, layout: str | Layout) -> Self:
        self.layout = Layout(layout)
        return self


class TensorInfo(ModelInfo):
    """The caller's side of an output."""

    dtype: DataType | None = None

    def set_element_type(self, type: object) -> Self:
        self.dtype = check.number_type("type", type)
        return self


class InputTensorInfo(TensorInfo):
    """The caller's side of an input."""

    shape: Shape | None = None
    spatial_shape: Shape | None = None
    color_format = ColorFormat.UNDEFINED
    sub_names: tuple[str, ...] = ()
    memory_type: str | None = None

    def set_shape(self, shape: Sequence[int | None]) -> Self:
        """The image's shape in the tensor's layout; a colour format derives its planes from it."""
        return self._set_sizes(as_shape("shape", shape), self.spatial_shape)

    def set_from(self, tensor: object) -> Self:
        """Take the dtype and shape of an array."""
        array = as_array(tensor)
        dtype = check.number_type("tensor", dtype_of(array))
        return self.set_shape(array.shape).set_element_type(dtype)

    def set_spatial_static_shape(self, height: int, width: int) -> Self:
        size = check.integer("height", height, 1), check.integer("width", width, 1)
        return self._set_sizes(self.shape, size)

    def set_spatial_dynamic_shape(self) -> Self:
        """Accept any height and width."""
        return self._set_sizes(self.shape, (None, None))

    def _set_sizes(self, shape: Shape | None, spatial_shape: Shape | None) -> Self:
        if shape is not None and spatial_shape is not None:
            raise ValueError("set_shape and set_from cannot be combined with a spatial shape")
        self.shape, self.spatial_shape = shape, spatial_shape
        return self

    def set_color_format(self, format: ColorFormat, sub_names: Sequence[str] = ()) -> Self:
        """A format with several planes makes an input of each, named `<input>/<sub_name>`."""
        planes = check.member("format", format, ColorFormat).plane_count
        counts = (0, planes) if planes > 1 else (0,)
        names = tuple(as_text("sub_names", n) for n in check.items("sub_names", sub_names, counts))
        if len(set(names)) < len(names):
            raise ValueError(f"sub_names must differ, not {names}")
        self.color_format, self.sub_names = format, names
        return self

    def set_memory_type(self, memory_type: str) -> Self:
        """A tag that the built model's ports carry, for the caller to read."""
        self.memory_type = as_text("memory_type", memory_type)
        return self


class PostProcessSteps:
    """Steps run in the order of the calls."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    def _add(self, step: Step) -> Self:
        self.steps.append(step)
        return self

    def convert_element_type(self, type: object = None) -> Self:
        """By default to the final dtype. Floats truncate towards zero, and integers saturate."""
        return self._add(
            ConvertElementType(None if type is None else check.number_type("type", type))
        )

    def convert_layout(self, dst_layout: str | Layout | Sequence[int] | None = None) -> Self:
        """To a layout, by default the final one; or by a permutation, as `numpy.transpose`."""
        if dst_layout is None or isinstance(dst_layout, str | Layout):
            return self._add(ConvertLayout(None if dst_layout is None else Layout(dst_layout)))
        order = _integers("dst_layout", dst_layout)
        if sorted(order) != list(range(len(order))):
            raise ValueError(f"dst_layout must hold each axis number once, not {list(order)}")
        return self._add(Permute(order))

    def custom(
        self,
        operation: Callable[..., Any],
        dtype: object = None,
        shape: Sequence[int | None] | None = None,
    ) -> Self:
        """A function from array to array. If it changes the dtype or shape, say to what."""
        check.function("operation", operation)
        new_dtype = None if dtype is None else check.number_type("dtype", dtype)
        new_shape = None if shape is None else as_shape("shape", shape)
        return self._add(Custom(operation, new_dtype, new_shape))


class PreProcessSteps(PostProcessSteps):
    """Steps run in the order of the calls."""

    def mean(self, value: float | Sequence[float]) -> Self:
        """Subtract one value, or one for each channel."""
        return self._add(Mean(_numbers("mean", value)))

    def scale(self, value: float | Sequence[float]) -> Self:
        """Divide by one value, or by one for each channel."""
        return self._add(Scale(_numbers("scale", value)))

    def convert_color(self, dst_format: ColorFormat) -> Self:
        return self._add(ConvertColor(check.member("dst_format", dst_format, ColorFormat)))

    def reverse_channels(self) -> Self:
        """Flip the C axis. The recorded colour format stays as it was."""
        return self._add(ReverseChannels())

    def resize(
        self, alg: ResizeAlgorithm, dst_height: int | None = None, dst_width: int | None = None
    ) -> Self:
        """To the given size, or else to the model's."""
        check.member("alg", alg, ResizeAlgorithm)
        if dst_height is None and dst_width is None:
            return self._add(Resize(alg))
        height = check.integer("dst_height", dst_height, 1)
        return self._add(Resize(alg, height, check.integer("dst_width", dst_width, 1)))

    def crop(self, begin: Sequence[int], end: Sequence[int]) -> Self:
        """`x[begin[0]:end[0], begin[1]:end[1], ...]`, in the current order of the axes."""
        starts = _integers("begin", begin)
        return self._add(Crop(starts, _integers("end", end, (len(starts),))))

    def pad(
        self,
        pads_begin: Sequence[int],
        pads_end: Sequence[int],
        value: float | Sequence[float],
        mode: PaddingMode,
    ) -> Self:
        """Add to both ends of each axis; a negative amount removes. `value` is for CONSTANT."""
        begin = _integers("pads_begin", pads_begin)
        end = _integers("pads_end", pads_end, (len(begin),))
        (fill,) = check.items("value", _numbers("value", value), (1,))
        return self._add(Pad(begin, end, fill, check.member("mode", mode, PaddingMode)))


class InputInfo:
    def __init__(self) -> None:
        self._tensor, self._steps, self._model = InputTensorInfo(), PreProcessSteps(), ModelInfo()

    def tensor(self) -> InputTensorInfo:
        """What the caller will pass."""
        return self._tensor

    def preprocess(self) -> PreProcessSteps:
        return self._steps

    def model(self) -> ModelInfo:
        """What the model takes."""
        return self._model


class OutputInfo:
    def __init__(self) -> None:
        self._model, self._steps, self._tensor = ModelInfo(), PostProcessSteps(), TensorInfo()

    def model(self) -> ModelInfo:
        """What the model gives."""
        return self._model

    def postprocess(self) -> PostProcessSteps:
        return self._steps

    def tensor(self) -> TensorInfo:
        """What the caller will get."""
        return self._tensor


def _integers(name: str, value: object, lengths: Sequence[int] | None = None) -> tuple[int, ...]:
    return tuple(check.integer(name, item) for item in check.items(name, value, lengths))


def _numbers(name: str, value: object) -> tuple[float, ...]:
    values = check.numbers(name, value if hasattr(value, "__len__") else [value])
    if not values:
        raise ValueError(f"{name} must not be empty")
    return values
