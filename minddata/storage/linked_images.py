"""Hugging Face image rows that hold only a path."""

import os
import posixpath
from functools import partial

import pyarrow as pa

from minddata.core.arrow import is_encoded_image
from minddata.core.errors import ReadError
from minddata.storage import nested
from minddata.storage.locations import Location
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
    resolve = posixpath.normpath if file.is_remote else _without_links
    top = resolve(root.path or "/").rstrip("/") + "/"
    inside = [path for path in map(resolve, paths) if path.startswith(top)]
    if not inside:
        raise ReadError(f"the image has only a path, {link!r}, and that lies outside {root}")
    for path in inside:
        if (image := file.at(path).found()) is not None and not image.is_folder:
            return image.read()
    raise ReadError(f"the image has only a path, {link!r}, and {root} has no such file")


def _without_links(path: str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")
