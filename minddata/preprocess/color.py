"""Steps on the channels: colour conversion and reversal."""

from dataclasses import dataclass
from functools import partial

from minddata.kernels import taps
from minddata.preprocess.actions import Action, Pass, Select, View
from minddata.preprocess.formats import (
    ColorFormat,
    check_yuv_layout,
    luma_shape,
    plane_shapes,
    split_yuv,
)
from minddata.preprocess.port import fits
from minddata.preprocess.step import Form, Images, Step

RGB, BGR, GRAY = ColorFormat.RGB, ColorFormat.BGR, ColorFormat.GRAY


@dataclass(frozen=True)
class ConvertColor(Step):
    name = "convert_color"
    target: ColorFormat

    def infer(self, form: Form) -> Form:
        source = form.color
        if source is self.target:
            return form
        if source is ColorFormat.UNDEFINED:
            raise ValueError("the data has no colour format; call tensor().set_color_format")
        targets = () if source is GRAY else (RGB, BGR) if source.channels == 4 else (RGB, BGR, GRAY)
        if self.target not in targets:
            options = ", ".join(target.name for target in targets) or "nothing"
            raise ValueError(f"{source.name} converts to {options}; not to {self.target.name}")
        if source.is_yuv:
            form = self._luma(form)
        elif form.shape[form.axis("C")] not in (None, source.channels):
            raise ValueError(f"{source.name} has {source.channels} channels, not {form}")
        shapes = plane_shapes(self.target, form.shape, form.layout)
        return form._replace(shapes=shapes, color=self.target)

    def _luma(self, form: Form) -> Form:
        check_yuv_layout(form.color, form.layout, len(form.shapes[0]))
        if self.target is not GRAY and form.dtype != "uint8" and not form.dtype.is_float():
            raise TypeError(f"takes YUV as uint8 or floats, not {form.dtype}")
        luma = luma_shape(form.color, form.shapes)
        if not all(map(fits, form.shapes, plane_shapes(form.color, luma, form.layout))):
            raise ValueError(f"the planes do not belong to one image: {form}")
        return form.with_shape(luma)

    def lower(self, form: Form, result: Form) -> list[Action]:
        source = form.color
        if source is self.target:
            return []
        if source.is_yuv and self.target is GRAY:
            return [View(lambda planes: split_yuv(source, planes)[:1])]
        if source.is_yuv:
            images = Images(form, result)
            decode = images.around(View(partial(split_yuv, source)), _mixing(images))
            return decode + ([_channels(result, range(3)[::-1])] if self.target is BGR else [])
        keeps_order = source.name.startswith("BGR") == (self.target is BGR)
        select = _channels(form, range(3) if keeps_order else range(3)[::-1])
        if self.target is not GRAY:
            return [select]
        images = Images(form, result)
        return [select, *images.around(_mixing(images))]


@dataclass(frozen=True)
class ReverseChannels(Step):
    name = "reverse_channels"

    def infer(self, form: Form) -> Form:
        form.axis("C")
        return form

    def lower(self, form: Form, result: Form) -> list[Action]:
        return [_channels(form, range(form.sizes[form.axis("C")])[::-1])]


def _channels(form: Form, channels: range) -> Select:
    ranges = [range(size) for size in form.sizes]
    ranges[form.axis("C")] = channels
    return Select(tuple(ranges), form.sizes)


def _mixing(images: Images) -> Pass:
    ys, xs = map(taps.identity, images.shape[-3:-1])
    rounds = (images.is_bytes, False, False)
    return Pass(ys, xs, images.no_arithmetic(), images.dtype, converts_color=True, rounds=rounds)
