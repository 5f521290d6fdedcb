"""What a column is. Give these to `Dataset.with_roles`, and one `map` moves them together."""

from minddata.core.roles import Boxes, ClassLabel, EncodedImage, Keypoints, Mask

__all__ = ["Boxes", "ClassLabel", "EncodedImage", "Keypoints", "Mask"]
