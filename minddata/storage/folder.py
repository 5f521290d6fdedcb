"""A folder export: parts, and a manifest that is written last."""

import json
import re
from typing import Any

from minddata.core.errors import ReadError
from minddata.storage.atomic import replacing
from minddata.storage.locations import Location
from minddata.storage.metadata import FORMAT_VERSION, check_version

# Other readers skip names that start with an underscore.
MANIFEST = "_manifest.json"
PENDING = "_pending"
PART_NAME = re.compile(r"part-\d{5,}-[0-9a-f]{8}\.\w+")


def part_name(number: int, export_id: str, suffix: str) -> str:
    return f"part-{number:05}-{export_id}{suffix}"


def write_document(path: Location, **content: Any) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps({"version": FORMAT_VERSION, **content}, indent=1))


def read_document(path: Location) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(path.read())
        check_version(document)
    except (ValueError, KeyError, TypeError, ReadError) as error:
        raise ReadError(f"{path}: {error}") from error
    return document


def finished_parts(folder: Location) -> list[Location] | None:
    """The parts of an export, or None if `folder` is no export. An unfinished one is refused."""
    if (folder / MANIFEST).found():
        names = read_document(folder / MANIFEST).get("parts")
        if not isinstance(names, list) or not all(PART_NAME.fullmatch(str(n)) for n in names):
            raise ReadError(f"{folder / MANIFEST}: it does not list the parts")
        present = {entry.name: entry for entry in folder.entries()}
        if missing := [name for name in names if name not in present]:
            raise ReadError(f"{folder}: {missing[0]} is in the manifest, but not in the folder")
        return [present[name] for name in names]
    if (folder / PENDING).found():
        raise ReadError(f"{folder}: the export is unfinished; run it again to complete it")
    return None
