"""Files on a disk or in object storage, and the files that a user's `paths` stand for."""

from __future__ import annotations

import io
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TypeAlias

from minddata.core.errors import ReadError
from minddata.storage.remote import RangeReader, Store, is_uri

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True, repr=False)
class Location:
    """A file or folder. It pickles, many threads may use it, and it prints no credentials."""

    path: str
    """Absolute, with forward slashes."""
    store: Store | None = None
    stamp: tuple[int, int] | None = None
    """A file's size and time of change, when it was `found`."""
    is_folder: bool = False
    root: str | None = field(default=None, compare=False)
    """From `expand`: the folder that was named, or that holds the named file or pattern."""

    @classmethod
    def of(cls, given: str | os.PathLike[str] | Location) -> Location:
        if isinstance(given, Location):
            return given
        text = os.fspath(given)
        if is_uri(text):
            store, path = Store.parse(text)
            if store.name not in ("file://", "file://localhost"):
                return cls(path, store)
            text = path
        elif re.match(r"(s3|gc?s|abfss?|hdfs):/", text):
            raise ValueError("give a URI as a str, with two slashes; a Path drops one of them")
        return cls(Path(text).expanduser().absolute().as_posix())

    def __repr__(self) -> str:
        return self.path if self.store is None else f"{self.store.name}{self.path}"

    def __truediv__(self, name: str) -> Location:
        return self.at(f"{self.path.rstrip('/')}/{name}")

    def at(self, path: str) -> Location:
        """Another path on the same disk or store."""
        return Location(path, self.store)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def parent(self) -> Location:
        return self.at(self.path.rpartition("/")[0] or ("" if self.store else "/"))

    @property
    def is_remote(self) -> bool:
        return self.store is not None

    @property
    def size(self) -> int:
        return (self.stamp or self.as_file().stamp or (0,))[0]

    def request(self, call: Callable[[Any, str], Any]) -> Any:
        """`call(filesystem, path)` on a remote location, with retries."""
        store = self.store
        assert store is not None
        return store.retrying(lambda: call(store.filesystem, store.key(self.path)))

    def found(self) -> Location | None:
        """What is there now, with its `stamp` or `is_folder`; None if nothing is."""
        if self.store is not None:
            return self._described(self.request(lambda fs, key: fs.get_file_info(key)))
        try:
            status = os.stat(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        is_folder = stat.S_ISDIR(status.st_mode)
        stamp = (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None
        return Location(self.path, None, stamp, is_folder, self.root)

    def _described(self, info: Any) -> Location | None:
        if info.type.name == "NotFound":
            return None
        # Whole seconds: a listing may give finer times than a request for the one object.
        stamp = (info.size, (info.mtime_ns or 0) // 10**9) if info.is_file else None
        return replace(self, stamp=stamp, is_folder=not info.is_file)

    def as_file(self) -> Location:
        """With a stamp: the one that it has, or else today's."""
        found = self if self.stamp else self.found()
        if found is None or found.is_folder:
            raise FileNotFoundError(f"there is no file {self}")
        if found.stamp is None:  # reading it might never end
            raise ReadError(f"{self} is a pipe or a device; save its bytes to a file")
        return found

    def entries(self) -> list[Location]:
        """What a folder holds, by name. A missing folder holds nothing, and a dead link is kept."""
        if self.store is None:
            names = sorted(os.listdir(self.path)) if os.path.isdir(self.path) else []
            return [(self / name).found() or self / name for name in names]
        from pyarrow.fs import FileSelector

        infos = self.request(lambda fs, key: fs.get_file_info(FileSelector(key, True)))
        entries = ((self / info.base_name)._described(info) for info in infos)
        return sorted(filter(None, entries), key=lambda entry: entry.name)

    def check_unchanged(self) -> None:
        """Offsets that were read from one file must not be used on its replacement."""
        now = self.found()
        if now is None or (self.stamp is not None and now.stamp != self.stamp):
            raise ReadError("the file has changed or gone since the dataset was created")

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Checks a local file after the reads inside, so their bytes cannot be a replacement's.

        A remote file is checked with each request.
        """
        try:
            yield
        finally:  # a change is the real cause of any other error
            if self.store is None and self.stamp is not None:
                self.check_unchanged()

    def read(self, offset: int = 0, size: int = -1) -> bytes:
        """Up to `size` bytes, or all the rest, of the file that was stamped."""
        if self.store is None:
            with self.unchanged(), open(self.path, "rb") as file:
                file.seek(offset)
                return file.read(size)
        stamped = self.as_file()
        count = stamped.size - offset if size < 0 else min(size, stamped.size - offset)
        if count <= 0:
            return b""
        try:
            data: bytes = self.request(
                lambda *_: _handle(stamped, os.getpid()).read_at(count, offset)
            )
        finally:  # afterwards, so that the bytes cannot be a replacement's
            stamped.check_unchanged()
        if len(data) != count:
            raise ReadError(f"{len(data)} bytes came at offset {offset}, not {count}")
        return data

    def open(self, read_ahead: bool = True) -> BinaryIO:
        """A buffered, seekable file. Turn `read_ahead` off to hop about in a remote one."""
        if self.store is None:
            if self.stamp is not None:
                self.check_unchanged()
            return open(self.path, "rb")
        stamped = self.as_file()
        return io.BufferedReader(RangeReader(stamped.read, stamped.size, read_ahead))


@lru_cache(maxsize=256)
def _handle(file: Location, pid: int) -> Any:
    """Opening costs a request, and threads may share `read_at`."""
    assert file.store is not None
    return file.store.filesystem.open_input_file(file.store.key(file.path))


def expand(
    paths: Paths,
    suffixes: Sequence[str],
    format_name: str,
    listed: Callable[[Location], list[Location] | None] = lambda folder: None,
) -> list[Location]:
    """The stamped files at a file, folder, glob or URI, or at each of a list of them.

    A folder gives what `listed` says or else, at any depth and by name, the files that end in one
    of `suffixes`. Names that start with a dot or an underscore are left out of folders.
    """

    def files_at(place: Location, above: tuple[Location, ...] = ()) -> Iterator[Location]:
        if not place.is_folder:
            yield place.as_file()
        elif (parts := listed(place)) is not None:
            yield from parts
        elif not _leads_back(place, above):
            for entry in place.entries():
                is_wanted = entry.is_folder or entry.name.lower().endswith(tuple(suffixes))
                if is_wanted and not entry.name.startswith((".", "_")):
                    yield from files_at(entry, (*above, place))

    files: list[Location] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        place = Location.of(given)
        root, matches = _matches(place)
        found = dict.fromkeys(file for match in matches for file in files_at(match))
        if not found:
            raise ValueError(f"there is no {format_name} file at {str(place)!r}")
        files += [replace(file, root=root.path) for file in found]
    if not files:
        raise ValueError("paths must not be empty")
    return files


def _leads_back(folder: Location, above: Sequence[Location]) -> bool:
    """Whether it is a link to a folder that is being searched already."""
    return not folder.is_remote and any(os.path.samefile(folder.path, at.path) for at in above)


def _matches(place: Location) -> tuple[Location, list[Location]]:
    """The folder that a name or pattern starts from, and what it matches."""
    if (found := place.found()) is not None:
        return found if found.is_folder else found.parent, [found]
    root, patterns = place, list[str]()
    while _WILDCARD.search(root.path) and not (patterns and root.found()):
        root, patterns = root.parent, [root.name, *patterns]
    matches = _glob(replace(root, is_folder=True), patterns) if patterns else ()
    return root, sorted(matches, key=lambda match: match.path.split("/"))


def _glob(
    place: Location, patterns: Sequence[str], above: tuple[Location, ...] = ()
) -> Iterator[Location]:
    if not patterns:
        yield place
        return
    first, *rest = patterns
    if first == "**":
        yield from _glob(place, rest)
    for entry in place.entries() if place.is_folder else ():
        is_hidden = entry.name.startswith((".", "_")) and entry.name[0] != first[0]
        if not is_hidden and fnmatchcase(entry.name, first):
            if first != "**":
                yield from _glob(entry, rest)
            elif entry.is_folder and not _leads_back(entry, (*above, place)):
                yield from _glob(entry, patterns, (*above, place))
