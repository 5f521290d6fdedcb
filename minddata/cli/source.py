"""The dataset that a SOURCE argument stands for."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from minddata.cli.script import dataset_in, script_of
from minddata.cli.terminal import counted, tell
from minddata.core.roles import Mask
from minddata.dataset.dataset import Dataset
from minddata.kernels.decode import image_format
from minddata.order.sampling import Sampling
from minddata.sources.base import SourceDataset
from minddata.sources.image_folder import ImageFolderDataset
from minddata.sources.local_files import is_visible
from minddata.sources.picture_files import PICTURE_SUFFIXES, PictureFiles, PictureTable
from minddata.sources.records import MindDataset, TFRecordDataset, WebDataset
from minddata.sources.records.braces import expand_braces
from minddata.sources.records.tar import is_tar
from minddata.sources.records.tfrecord import is_tfrecord
from minddata.sources.stored import ArrowDataset, ParquetDataset
from minddata.sources.table import Texts, text_array
from minddata.storage.folder import PENDING, finished_parts
from minddata.storage.ipc import IpcFile
from minddata.storage.locations import Location, expand
from minddata.storage.parquet import ParquetFile

_PICTURE = "picture"
_READERS: dict[str, Callable[..., Dataset]] = {
    "Parquet": ParquetDataset,
    "Arrow": ArrowDataset,
    "tar": WebDataset,
    "TFRecord": TFRecordDataset,
    "MindRecord": MindDataset,
}
_ENDINGS = {
    _PICTURE: "|".join(re.escape(os.fsdecode(suffix)) for suffix in PICTURE_SUFFIXES),
    "Parquet": "|".join(map(re.escape, ParquetFile.suffixes)),
    "Arrow": "|".join(map(re.escape, IpcFile.suffixes)),
    "tar": r"\.tar|\.tar\.gz|\.tgz",
    "TFRecord": r"\.tfrec(ords?)?(-\d+-of-\d+)?(\.gz|\.zlib|\.zz)?",
    "MindRecord": r"\.mindrecord\d*",
}
# Read as class folders, these would lose their annotations without a word.
_ANNOTATED = {"JPEGImages": "VOCDataset", "annotations": "CocoDataset"}
_SPLITS = {"train", "val", "valid", "validation", "test"}
_FILES_TO_JUDGE_BY, _FILES_TO_OPEN = 2000, 20
_KNOWN = "pictures, Parquet, Arrow, tar, TFRecord or MindRecord"
_OTHERWISE = "open other data in a script, and pass file.py:name"


def open_source(source: str, masks: Sequence[str] = (), shuffle: bool = False) -> Dataset:
    """`shuffle` is for paths; a script's dataset is taken as it is."""
    if not source:
        raise ValueError("SOURCE is empty")
    script = script_of(source)
    dataset = dataset_in(*script) if script else _at_path(source, shuffle)
    return dataset.with_roles(**dict.fromkeys(masks, Mask())) if masks else dataset


def _at_path(source: str, shuffle: bool) -> Dataset:
    place = Location.of(source).found()
    if place and place.is_folder and not place.is_remote and finished_parts(place) is None:
        return _in_folder(Path(place.path), shuffle)
    patterns = [source] if place else expand_braces(source)
    try:
        files = expand(patterns, ("",), "", finished_parts)
    except ValueError:
        raise FileNotFoundError(f"there is nothing at {Location.of(source)}") from None
    kind, files = _commonest(files, Location.of(source))
    if kind == _PICTURE:
        return _pictures(files, shuffle)
    is_local = not files[0].is_remote
    paths = [file.path for file in files] if is_local and not place else patterns
    return _READERS[kind](source if place else paths, shuffle=shuffle)


def _in_folder(root: Path, shuffle: bool) -> Dataset:
    place = Location.of(root)
    kind, _ = _commonest(list(islice(_files_below(root), _FILES_TO_JUDGE_BY)), place)

    def of_kind(files: Iterable[Location]) -> Iterator[Location]:
        return (file for file in files if _kind(file, looks_inside=True) == kind)

    if kind != _PICTURE:
        return _READERS[kind]([file.path for file in of_kind(_files_below(root))], shuffle=shuffle)
    for name, reader in _ANNOTATED.items():
        if (root / name).is_dir():
            raise ValueError(
                f"{root} has annotations; open it with {reader} in a script, and pass file.py:name"
            )
    entries = [entry for entry in place.entries() if _is_wanted(entry.name)]
    loose = list(of_kind(entry for entry in entries if not entry.is_folder))
    if not any(any(of_kind(_files_below(entry.path))) for entry in entries if entry.is_folder):
        return _pictures(loose, shuffle)
    if loose:
        tell(f"warning: leaving out {counted(len(loose), 'picture')} of {root} in no class folder")
    if {entry.name for entry in entries if entry.is_folder} <= _SPLITS:
        raise ValueError(
            f"the folders of {root} look like splits, not classes; name one of them. If they are "
            "classes, open it with ImageFolderDataset in a script, and pass file.py:name"
        )
    return ImageFolderDataset(root, shuffle=shuffle)


def _is_wanted(name: str) -> bool:
    return is_visible(os.fsencode(name))


def _files_below(root: str | Path) -> Iterator[Location]:
    visited = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if (identity := os.stat(folder)[1:3]) in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(identity)
        folders[:] = sorted(name for name in folders if _is_wanted(name) and name != PENDING)
        yield from (Location(f"{folder}/{name}") for name in sorted(filter(_is_wanted, names)))


def _commonest(files: Sequence[Location], place: Location) -> tuple[str, list[Location]]:
    """The format that most files are in, and those files."""
    kinds = [_kind(file, looks_inside=False) for file in files]
    if not any(kinds) and any(_kind(file, looks_inside=True) for file in files[:_FILES_TO_OPEN]):
        kinds = [_kind(file, looks_inside=True) for file in files]
    counts = Counter(filter(None, kinds))
    if not counts:
        raise ValueError(f"{place} holds no {_KNOWN}; {_OTHERWISE}")
    kind, *others = (kind for kind, _ in counts.most_common())
    if others:
        tell(f"warning: reading the {kind} files of {place}, not its {' or '.join(others)} files")
    return kind, [file for file, each in zip(files, kinds, strict=True) if each == kind]


def _kind(file: Location, looks_inside: bool) -> str | None:
    name = file.name.lower()
    kind = next((k for k, ending in _ENDINGS.items() if re.search(f"(?:{ending})$", name)), None)
    return _kind_by_contents(file) if kind is None and looks_inside else kind


def _kind_by_contents(file: Location) -> str | None:
    if not (found := file.found()) or not found.size:  # a pipe has size 0, and would block
        return None
    head = found.read(0, 512)
    if image_format(head):
        return _PICTURE
    if head.startswith((b"PAR1", b"ARROW1")):
        return "Parquet" if head.startswith(b"PAR1") else "Arrow"
    if file.at(f"{file.path}.db").found():
        return "MindRecord"
    if any(head) and is_tar(head):
        return "tar"
    # A TFRecord starts with a length of 8 bytes. Text does not, and need not wait for numba.
    return "TFRecord" if head[4:8] == bytes(4) and is_tfrecord(head) else None


def _pictures(files: Sequence[Location], shuffle: bool) -> Dataset:
    """Without a class, a picture's name is all that tells it from the others."""
    if files[0].is_remote:
        raise ValueError("picture files must be on a disk; export them, and store the export")
    root = os.path.commonpath([file.parent.path for file in files])
    names = [file.path[len(root) :].lstrip("/") for file in files]
    columns = {"path": Texts(text_array(names))}
    table = PictureTable(f"pictures in {root}", PictureFiles(Path(root), names), columns)
    return SourceDataset(table, [Sampling.of(shuffle, None, None, None, "pad")], None)
