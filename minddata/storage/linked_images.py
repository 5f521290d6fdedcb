"""Hugging Face image rows that hold only a path."""

import posixpath
from contextlib import suppress
from functools import partial

import pyarrow as pa

from minddata.core.arrow import is_encoded_image
from minddata.core.errors import ReadError
from minddata.storage import nested
from minddata.storage.limits import check_record_size
from minddata.storage.locations import Location
from minddata.storage.named_files import check_link, path_inside
from minddata.storage.remote import in_parallel, is_uri


def may_lack_bytes(array: pa.Array) -> bool:
    """For images, or for lists and structs that hold some."""
    return not is_encoded_image(array.type) or bool(array.field("bytes").null_count)


def with_bytes(array: pa.Array, file: Location) -> pa.Array:
    """Rows of `file`, in which each image that has a path also has its bytes."""
    return nested.changed(array, is_encoded_image, lambda images, _: _filled(images, file))


def _filled(images: pa.Array, file: Location) -> pa.Array:
    if not may_lack_bytes(images):
        return images
    rows = images.to_pylist()
    linked = [row for row in rows if row and row["bytes"] is None and row["path"] is not None]
    contents = in_parallel(partial(_read, file), [row["path"] for row in linked], file.is_remote)
    for row, content in zip(linked, contents, strict=True):
        row["bytes"] = content
    return pa.array(rows, images.type)


def _read(file: Location, link: str) -> bytes:
    """A relative path counts from the file's folder, or else from the dataset's."""
    root = file.at(file.root if file.root is not None else file.parent.path)
    if is_uri(link):
        named = Location.of(link)
        link = str(named)  # without credentials
        is_near = (named.store and named.store.name) == (file.store and file.store.name)
        paths = [named.path] if is_near else []
    else:
        starts = dict.fromkeys([file.parent.path, root.path])
        paths = [posixpath.join(start or "/", link.replace("\\", "/")) for start in starts]
    inside = []
    for path in paths:
        with suppress(ValueError):
            inside.append(root / path_inside(root.path or "/", path))
    if not inside:
        raise ReadError(f"the image has only a path, {link!r}, and that lies outside {root}")
    for place in inside:
        if (image := place.found()) is not None and image.stamp is not None:
            check_record_size(image.size, f"the image {link!r}")
            data = image.read()
            if not image.is_remote:
                check_link(root.path, image.path, data)
            return data
    raise ReadError(f"the image has only a path, {link!r}, and {root} has no such file")
