"""A folder export: parts, and a manifest that is written last."""

import json
import re
from typing import Any

import xxhash

from minddata.core.errors import ReadError
from minddata.storage.atomic import replacing
from minddata.storage.locations import Location
from minddata.storage.metadata import FORMAT_VERSION, parse_document, untrusted

# Other readers skip names that start with an underscore.
MANIFEST = "_manifest.json"
PENDING = "_pending"
PART_NAME = re.compile(r"part-\d{5,}-(?P<export_id>[0-9a-f]{8})(?P<suffix>\.\w+)", re.ASCII)


def part_name(number: int, export_id: str, suffix: str) -> str:
    return f"part-{number:05}-{export_id}{suffix}"


def write_document(path: Location, **content: Any) -> None:
    document = {"version": FORMAT_VERSION, **content, "checksum": _checksum(content)}
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(document, indent=1))


def read_document(path: Location) -> dict[str, Any]:
    """The content that was written. A changed number in it would give wrong rows, unnoticed."""
    data = path.read()
    with untrusted(str(path)):
        content = parse_document(data)
        if content.pop("checksum") != _checksum(content):
            raise ValueError("its checksum does not match")
    return content


def _checksum(content: dict[str, Any]) -> str:
    return xxhash.xxh64_hexdigest(json.dumps(content, sort_keys=True).encode())


def listed_parts(folder: Location) -> list[str]:
    """The names in the manifest: one export's parts, in order."""
    match read_document(folder / MANIFEST).get("parts"):
        case [str(first), *_] as names if ours := PART_NAME.fullmatch(first):
            if names == (expected := [part_name(n, *ours.groups()) for n in range(len(names))]):
                return expected
    raise ReadError(f"{folder / MANIFEST} is damaged: it does not list the parts")


def finished_parts(folder: Location) -> list[Location] | None:
    """The parts of an export, or None if `folder` is no export. An unfinished one is refused."""
    # Asked first, because a writer removes it only after the manifest is there.
    is_pending = (folder / PENDING).found()
    if (folder / MANIFEST).found():
        names = listed_parts(folder)
        present = {entry.name: entry for entry in folder.entries()}
        if missing := [name for name in names if name not in present]:
            raise ReadError(f"{folder}: {missing[0]} is in the manifest, but not in the folder")
        return [present[name] for name in names]
    if is_pending:
        raise ReadError(f"{folder}: the export is unfinished; run it again to complete it")
    return None


def check_published(files: list[Location]) -> None:
    """A pattern goes around the manifest, and might match the parts of two exports, or of half."""
    parts = [file for file in files if PART_NAME.fullmatch(file.name)]
    for folder in {part.parent for part in parts}:
        if (folder / PENDING).found():
            listed = listed_parts(folder) if (folder / MANIFEST).found() else []
            if {part.name for part in parts if part.parent == folder} - set(listed):
                raise ReadError(f"{folder}: an export is unfinished; run it again to complete it")
