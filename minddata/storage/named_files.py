"""Pictures that a dataset's own files name. They must not be a way to read other files."""

import os
import posixpath
from collections.abc import Iterator

from minddata.core.errors import ReadError
from minddata.kernels.decode import image_format


def path_inside(root: str, written: str) -> str:
    """`written`, relative to `root` and without `..`. It asks nothing about links."""
    path = posixpath.normpath(written.replace("\\", "/"))
    if path.startswith("/") or path[1:3] == ":/":
        start = next((top for top in _spellings(root) if path.startswith(top)), None)
        path = ".." if start is None else path.removeprefix(start)
    if path in ("", ".", "..") or path.startswith("../") or "\0" in path:
        raise ValueError(f"the path {written!r} is not inside the dataset's folder, {root}")
    if not path.isascii():
        os.fsencode(path)  # a ValueError for half a surrogate pair, which JSON can spell
    return path


def check_link(root: str | bytes, path: str | bytes, data: bytes | memoryview) -> None:
    """Folders of links to pictures are common, so only a link out to something else is refused."""
    if image_format(data) is None:
        top, target = (os.fsdecode(os.path.realpath(each)) for each in (root, path))
        if not target.startswith(os.path.join(top, "")):
            raise ReadError(f"a link leads out of the dataset's folder, to {target}: no picture")


def _spellings(root: str) -> Iterator[str]:
    for resolve in (os.path.normpath, os.path.realpath):
        yield resolve(root).replace("\\", "/").rstrip("/") + "/"
