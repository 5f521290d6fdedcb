"""The parameters of a histogram of oriented gradients."""

from dataclasses import dataclass
from enum import IntEnum

from minddata.core import check

__all__ = ["HOGInfo", "HOGNormType", "PhaseType"]


class HOGNormType(IntEnum):
    """How a block is normalised. L2HYS_NORM is L2, a clip, and L2 again."""

    L2_NORM = 1
    L2HYS_NORM = 2
    L1_NORM = 3


class PhaseType(IntEnum):
    """SIGNED maps a whole turn to 0..255; UNSIGNED maps half a turn to 0..180."""

    SIGNED = 0
    UNSIGNED = 1


@dataclass(frozen=True)
class HOGInfo:
    """Sizes are (width, height) in pixels. The window bears on `descriptor_size` alone.

    >>> HOGInfo().descriptor_size
    3781
    """

    cell_size: tuple[int, int] = (8, 8)
    block_size: tuple[int, int] = (16, 16)
    detection_window_size: tuple[int, int] = (64, 128)
    block_stride: tuple[int, int] = (8, 8)
    num_bins: int = 9
    normalization_type: HOGNormType = HOGNormType.L2HYS_NORM
    l2_hyst_threshold: float = 0.2
    phase_type: PhaseType = PhaseType.UNSIGNED

    def __post_init__(self) -> None:
        for name in "cell_size", "block_size", "detection_window_size", "block_stride":
            vars(self)[name] = check.size(name, getattr(self, name))
        vars(self).update(
            num_bins=check.integer("num_bins", self.num_bins, 1),
            l2_hyst_threshold=check.number("l2_hyst_threshold", self.l2_hyst_threshold, 0),
        )
        check.member("normalization_type", self.normalization_type, HOGNormType)
        check.member("phase_type", self.phase_type, PhaseType)
        for name, size in ("block_size", self.block_size), ("block_stride", self.block_stride):
            if size[0] % self.cell_size[0] or size[1] % self.cell_size[1]:
                raise ValueError(f"{name} {size} must be a multiple of cell_size {self.cell_size}")
        sizes = self.detection_window_size, self.block_size, self.block_stride
        for window, block, stride in zip(*sizes, strict=True):
            if window < block or (window - block) % stride:
                raise ValueError(
                    f"detection_window_size {sizes[0]} must be block_size {sizes[1]} plus a "
                    f"multiple of block_stride {sizes[2]}; without a detector, pass block_size"
                )

    @property
    def cells_per_block(self) -> tuple[int, int]:
        return self._in_cells(self.block_size)

    @property
    def cells_per_block_stride(self) -> tuple[int, int]:
        return self._in_cells(self.block_stride)

    @property
    def features_per_block(self) -> int:
        across, down = self.cells_per_block
        return across * down * self.num_bins

    def block_positions(self, size: tuple[int, int]) -> tuple[int, int]:
        """How many blocks fit across and down an image of (width, height)."""
        axes = zip(check.size("size", size), self.block_size, self.block_stride, strict=True)
        across, down = (max((pixels - block) // stride + 1, 0) for pixels, block, stride in axes)
        return across, down

    @property
    def descriptor_size(self) -> int:
        """The features of one detection window, and one more slot for a classifier's bias."""
        across, down = self.block_positions(self.detection_window_size)
        return across * down * self.features_per_block + 1

    def _in_cells(self, size: tuple[int, int]) -> tuple[int, int]:
        return size[0] // self.cell_size[0], size[1] // self.cell_size[1]
