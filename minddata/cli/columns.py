"""Which columns of a dataset are pictures."""

from __future__ import annotations

from typing import NamedTuple

from minddata.core.dtype import UNKNOWN
from minddata.core.roles import EncodedImage, mask_role
from minddata.core.settings import ErrorSamplesMode
from minddata.dataset.dataset import Dataset
from minddata.ops.kinds import may_be_encoded
from minddata.plan.recovery import with_recovery
from minddata.preview.rows import first_rows, is_encoded, picture_columns


class Pictures(NamedTuple):
    images: list[str]
    encoded: list[str]
    """The images and masks that are files' bytes."""


def pictures_of(dataset: Dataset) -> Pictures:
    """It reads a row only if roles and shapes leave a doubt."""
    schema = dataset.schema
    is_open = any(
        (field.role is None or (mask_role(field.role) and field.dtype == UNKNOWN))
        and (may_be_encoded(field) or len(field.shape or ()) > 1)
        for field in schema.values()
    )
    plan = with_recovery(dataset._plan, ErrorSamplesMode.SKIP)
    row = next(first_rows(plan, dataset._epochs.upcoming_pass(), 1), None) if is_open else None
    values = row.values if row else {}
    images = picture_columns(schema, values)
    encoded = [
        name
        for name, field in schema.items()
        if isinstance(field.role, EncodedImage)
        or (
            name in values
            and (name in images or mask_role(field.role))
            and is_encoded(values[name])
        )
    ]
    return Pictures(images, encoded)
