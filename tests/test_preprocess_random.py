"""Seeded chains of steps: fusion, blocks of rows and threads must change no bit."""

import numpy as np
import pytest

import minddata as ds
from minddata.core import parallel
from minddata.preprocess import ColorFormat, PaddingMode, ResizeAlgorithm, chain
from tests.support import assert_same, rows
from tests.test_preprocess_vectors import build

LAYOUTS = ["NHWC", "NCHW", "NWHC", "CNHW"]


class RandomCase:
    """Valid `params` in the vectors' format. It follows sizes and dtype apart from the product."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.color = self.pick([*ColorFormat, ColorFormat.UNDEFINED, ColorFormat.BGR])
        self.dtype = self.pick(["uint8", "uint8", "float32"])
        is_free = self.color.name in ("UNDEFINED", "RGB", "BGR")
        self.layout = self.pick(LAYOUTS) if is_free else "NHWC"
        height, width = (self.between(1, 12) * 2 - self.between(0, int(is_free)) for _ in "HW")
        channels = self.color.channels if self.color else self.between(1, 5)
        self.sizes = {"N": self.between(1, 3), "H": height, "W": width, "C": channels}
        self.given = dict(self.sizes)
        self.tolerance = 0.0
        """How far two right implementations may differ, through the order of rounding."""
        self.fits_bytes = True
        self.steps = []
        self.openvino_faults = []
        """What this case holds that OpenVINO 2026.5 refuses or gets wrong."""
        self.tensor = {"dtype": self.dtype, "layout": self.layout, "shape": self.shape()}
        if self.color:
            self.tensor["color_format"] = self.color.name
        if self.color.plane_count > 1 and self.chance():
            self.tensor["sub_names"] = list("yuv")[: self.color.plane_count]
        if not is_free and self.color is not ColorFormat.GRAY:
            if self.chance():
                self.convert_element_type()
            self.convert_color()
        kinds = [self.convert_element_type, self.convert_color, self.reverse_channels, self.crop]
        kinds += [self.resize, self.resize, self.pad, self.normalize, self.convert_layout]
        for _ in range(self.between(0, 6)):
            self.pick(kinds)()
        self.params = self.finish()

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def chance(self):
        return self.rng.random() < 0.5

    def shape(self):
        return [self.sizes[axis] for axis in self.layout]

    def inexact(self):
        self.tolerance += 1 if self.dtype == "uint8" else 1e-3

    def convert_element_type(self, dtype=None):
        self.dtype = dtype or self.pick(["float32", "uint8"] if self.fits_bytes else ["float32"])
        self.steps.append(["convert_element_type", self.dtype])
        if self.dtype == "uint8":
            self.tolerance = np.ceil(self.tolerance)

    def convert_color(self):
        if self.color.name in ("UNDEFINED", "GRAY"):
            return
        target = self.pick(["RGB", "BGR"] + ["GRAY"] * (self.color.channels != 4))
        if self.color.is_yuv != (target == "GRAY"):
            self.inexact()
        if target == "GRAY" and self.layout[0] == "C":
            self.openvino_faults.append("grey from a layout that starts with C")
        self.color = ColorFormat[target]
        self.sizes["C"] = self.color.channels
        self.steps.append(["convert_color", target])

    def reverse_channels(self):
        if self.color is ColorFormat.GRAY and ["reverse_channels"] in self.steps:
            self.openvino_faults.append("a reversal on each side of a conversion to grey")
        self.steps.append(["reverse_channels"])

    def resize(self):
        name = self.pick(list(ResizeAlgorithm)).name
        self.sizes |= {"H": self.between(1, 24), "W": self.between(1, 24)}
        self.steps.append(["resize", name, self.sizes["H"], self.sizes["W"]])
        if "NEAREST" not in name:
            self.inexact()
        if "PILLOW" in name and self.layout.index("W") < self.layout.index("H"):
            self.openvino_faults.append("a Pillow filter with W before H")
        if "CUBIC" in name:
            self.tolerance *= 2
            self.fits_bytes &= self.dtype == "uint8"

    def crop(self):
        begin, end = [], []
        for axis in self.layout[: self.between(1, 4)]:
            size = self.sizes[axis]
            start, stop = 0, size
            if axis in "HW" or (self.chance() and (axis == "N" or not self.color)):
                start = self.between(0, size // 3)
                stop = self.between(size - size // 3, size)
            self.sizes[axis] = stop - start
            begin.append(self.pick([start, start - size]))
            end.append(self.pick([stop, stop - size if stop < size else size + 7]))
        self.steps.append(["crop", begin, end])

    def pad(self):
        self.convert_element_type("float32")
        margins = []
        for axis in self.layout:
            size = self.sizes[axis] if axis in "HW" else 1
            margins.append([self.between(-((size - 1) // 3), min(size - 1, 4)) for _ in "be"])
            self.sizes[axis] += sum(margins[-1])
        begin, end = map(list, zip(*margins, strict=True))
        self.steps.append(["pad", begin, end, 114.0, self.pick(list(PaddingMode)).name])

    def normalize(self):
        self.convert_element_type("float32")
        for _ in range(self.between(1, 3)):
            values = self.rng.uniform(1, 3, self.sizes["C"]).tolist()
            self.steps.append([self.pick(["mean", "scale"]), self.pick([values, values[0]])])
        self.tolerance += 1e-4
        self.fits_bytes = False

    def convert_layout(self):
        target = self.pick(LAYOUTS)
        order = [self.layout.index(axis) for axis in target]
        self.steps.append(["convert_layout", self.pick([target, order])])
        self.layout = target

    def finish(self):
        self.layout = self.pick(LAYOUTS)
        model = {"shape": self.shape(), "dtype": self.pick([self.dtype, "float32"])}
        if self.sizes["N"] == self.given["N"] and self.sizes["C"] == self.given["C"]:
            size = [self.given["H"], self.given["W"]]
            spatial = self.pick([{"spatial_static_shape": size}, {"spatial_dynamic_shape": True}])
            self.tensor = {k: v for k, v in self.tensor.items() if k != "shape"} | spatial
            permutes = any(s[0] == "convert_layout" and isinstance(s[1], list) for s in self.steps)
            if permutes and self.layout == self.tensor["layout"]:
                self.openvino_faults.append("a permutation between equal layouts, without a shape")
        params = {"model": model | {"layout": self.layout}, "tensor": self.tensor}
        if self.chance():
            output = {"model_layout": self.layout, "layout": self.pick(LAYOUTS)}
            params["output"] = output | {"dtype": self.pick([model["dtype"], "float32"])}
        return params | {"steps": self.steps}

    def planes(self):
        count, height, width, _ = self.given.values()
        luma, half = (count, height, width, 1), (count, height // 2, width // 2)
        shapes = {
            "NV12_SINGLE_PLANE": [(count, height * 3 // 2, width, 1)],
            "I420_SINGLE_PLANE": [(count, height * 3 // 2, width, 1)],
            "NV12_TWO_PLANES": [luma, (*half, 2)],
            "I420_THREE_PLANES": [luma, (*half, 1), (*half, 1)],
        }.get(self.tensor.get("color_format"), [[self.given[a] for a in self.tensor["layout"]]])
        return [self.rng.uniform(0, 255, shape).astype(self.tensor["dtype"]) for shape in shapes]


@pytest.mark.parametrize("first_seed", range(0, 1000, 100))
def test_fusion_changes_no_bit(first_seed, monkeypatch):
    for seed in range(first_seed, first_seed + 100):
        case = RandomCase(seed)
        planes = case.planes()
        fused = build(case.params)(*planes)
        with monkeypatch.context() as patch:
            patch.setattr(chain, "fuse", list)
            assert_same(fused, build(case.params)(*planes))


@pytest.mark.parametrize("seed", range(40))
def test_map_and_threads_give_what_a_direct_call_gives(seed, monkeypatch):
    case = RandomCase(seed)
    model, inputs = build(case.params), [case.planes() for _ in range(5)]
    expected = [model(*planes) for planes in inputs]
    columns = {f"plane{i}": np.stack(each) for i, each in enumerate(zip(*inputs, strict=True))}
    mapped = ds.NumpySlicesDataset(columns, shuffle=False).map(model, list(columns), "x")
    assert (mapped.schema["x"].dtype, mapped.schema["x"].shape) == (
        expected[0].dtype,
        expected[0].shape,
    )
    assert_same([row["x"] for row in rows(mapped)], expected)
    monkeypatch.setattr(parallel, "_LEAST_BYTES_PER_THREAD", 1)
    assert_same(model(*inputs[0]), expected[0])
