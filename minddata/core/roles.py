"""What a column means, beyond its dtype and shape. Roles survive export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from minddata.core import check

LABEL_NAMES = frozenset(
    ["label", "labels", "fine_label", "coarse_label", "cls", "class", "category_id", "target"]
)
"""Columns that usually hold classes, where no role says so."""


@dataclass(frozen=True, repr=False)
class ClassLabel:
    """Class numbers, with the name of each."""

    names: tuple[str, ...]
    indices: tuple[int, ...]

    def __repr__(self) -> str:
        return f"ClassLabel({len(self.names)} classes)"


@dataclass(frozen=True)
class Mask:
    """Class ids for each pixel. Geometry takes the nearest one, and pads with `ignore_value`."""

    ignore_value: int = 255
    colors: str | None = None
    """How an RGB file's colours give ids: "voc", "panoptic" (R + 256 G + 65536 B), or None."""

    def __post_init__(self) -> None:
        check.integer("ignore_value", self.ignore_value)
        if self.colors is not None:
            check.one_of("colors", self.colors, ("voc", "panoptic"))


@dataclass(frozen=True)
class Boxes:
    """(N, 4) boxes in pixels. A dropped box takes its row of the `attached` columns along."""

    format: str = "xyxy"
    attached: Sequence[str] = ()

    def __post_init__(self) -> None:
        check.one_of("format", self.format, ("xyxy", "xywh", "cxcywh"))
        attached = check.names("attached", self.attached) if len(self.attached) else ()
        object.__setattr__(self, "attached", attached)


@dataclass(frozen=True)
class Keypoints:
    """(..., K, 2) points in pixels, or (..., K, 3) with visibility.

    A flip swaps `flip_pairs`. None says that they are unknown, and makes a flip an error.
    """

    flip_pairs: Sequence[Sequence[int]] | None = ()

    def __post_init__(self) -> None:
        if self.flip_pairs is None:
            return
        pairs = [
            check.items("flip_pairs", p, (2,)) for p in check.items("flip_pairs", self.flip_pairs)
        ]
        checked = tuple(check.integers("flip_pairs", pair, (2,), 0) for pair in pairs)
        if len({point for pair in checked for point in pair}) < 2 * len(checked):
            raise ValueError(f"flip_pairs must name each point at most once, not {checked}")
        object.__setattr__(self, "flip_pairs", checked)


@dataclass(frozen=True, repr=False)
class EncodedImage:
    """The bytes of a picture file, as 1-D uint8. `decoded` is the role of its pixels."""

    decoded: Mask | None = None

    def __repr__(self) -> str:
        return f"EncodedImage({self.decoded or ''})"


Role: TypeAlias = EncodedImage | ClassLabel | Mask | Boxes | Keypoints
_BY_KIND: dict[str, type[Role]] = {
    "encoded_image": EncodedImage,
    "class_label": ClassLabel,
    "mask": Mask,
    "boxes": Boxes,
    "keypoints": Keypoints,
}
_KIND = {role: kind for kind, role in _BY_KIND.items()}


def once_decoded(role: Role | None) -> Role | None:
    return role.decoded if isinstance(role, EncodedImage) else role


def mask_role(role: Role | None) -> Mask | None:
    """Of a mask, be it encoded or not."""
    return mask if isinstance(mask := once_decoded(role), Mask) else None


def moves_along(role: Role | None) -> bool:
    """Whether such a column follows an image's geometry."""
    return isinstance(once_decoded(role), Mask | Boxes | Keypoints)


def renamed(role: Role | None, names: Mapping[str, str]) -> Role | None:
    """`role` among columns that were renamed. One that `names` lacks is gone."""
    if not isinstance(role, Boxes):
        return role
    return Boxes(role.format, [names[name] for name in role.attached if name in names])


def to_json(role: Role) -> dict[str, Any]:
    values = {k: to_json(v) if isinstance(v, Mask) else v for k, v in vars(role).items()}
    return {"kind": _KIND[type(role)], **values}


def from_json(stored: dict[str, Any]) -> Role:
    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return from_json(value)
        return tuple(value) if isinstance(value, list) else value

    return _BY_KIND[stored["kind"]](**{k: restored(v) for k, v in stored.items() if k != "kind"})
