"""What a column means, beyond its dtype and shape. Roles survive export."""

from dataclasses import asdict, dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class EncodedImage:
    """The bytes of a picture file, as 1-D uint8."""


@dataclass(frozen=True, repr=False)
class ClassLabel:
    """Class numbers, with the name of each."""

    names: tuple[str, ...]
    indices: tuple[int, ...]

    def __repr__(self) -> str:
        return f"ClassLabel({len(self.names)} classes)"


Role: TypeAlias = EncodedImage | ClassLabel
_BY_KIND: dict[str, type[Role]] = {"encoded_image": EncodedImage, "class_label": ClassLabel}
_KIND = {role: kind for kind, role in _BY_KIND.items()}


def to_json(role: Role) -> dict[str, Any]:
    return {"kind": _KIND[type(role)], **asdict(role)}


def from_json(stored: dict[str, Any]) -> Role:
    values = {name: tuple(value) for name, value in stored.items() if name != "kind"}
    return _BY_KIND[stored["kind"]](**values)
