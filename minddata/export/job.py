"""The life of a folder export: its record, its pending parts, and their publication.

Parts wait in a pending folder, beside a record of the job, until all are written. So an earlier
export in the same place stays whole until the new manifest replaces its own.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple, dataclass, fields

from minddata.core import check
from minddata.core.errors import ReadError
from minddata.core.keys import PassKeys
from minddata.storage import atomic
from minddata.storage import folder as layout
from minddata.storage.format import StoredFile
from minddata.storage.locations import Location
from minddata.storage.lock import sole_writer
from minddata.storage.metadata import untrusted
from minddata.storage.remote import in_parallel

MAX_FILES = 100_000
_RECORD = "_job.json"


@dataclass(frozen=True)
class Job:
    plan: str
    keys: list[int]
    """The pass's seed, shard seed and epoch, hashed."""
    export_id: str
    items: int
    parts: int
    """Every `parts` parts hold `items` items."""

    def __post_init__(self) -> None:
        for key in check.items("keys", self.keys, [len(fields(PassKeys))]):
            check.integer("a key", key, 0, 2**64 - 1)
        check.integer("items", self.items, 0)
        check.integer("parts", self.parts, 1, max(self.items, MAX_FILES))
        if not isinstance(self.export_id, str) or not layout.PART_NAME.fullmatch(
            self.name(0, ".x")
        ):
            raise ValueError("export_id must be 8 hexadecimal digits")

    def start(self, part: int) -> int:
        return part * self.items // self.parts

    def size(self, part: int) -> int:
        return self.start(part + 1) - self.start(part)

    def name(self, part: int, suffix: str) -> str:
        return layout.part_name(part, self.export_id, suffix)


@dataclass(frozen=True)
class Target:
    """The folder that an export writes to."""

    folder: Location
    kind: type[StoredFile]

    @property
    def pending(self) -> Location:
        return self.folder / layout.PENDING

    def part(self, job: Job, number: int) -> Location:
        return self.pending / job.name(number, self.kind.suffixes[0])

    @contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """For this writer alone, and rid of what a killed one left."""
        folder = self.folder
        if (found := folder.found()) and not found.is_folder:
            raise NotADirectoryError(
                f"{folder} is a file, and cannot be replaced by a folder of parts"
            )
        atomic.make_folder(folder)
        with sole_writer(folder / layout.MANIFEST, folder):
            present = {entry.name for entry in folder.entries() if not entry.name.startswith(".")}
            if present and not present & {layout.MANIFEST, layout.PENDING}:
                raise FileExistsError(
                    f"{folder} holds files that are no export; choose a new folder"
                )
            atomic.remove_temporaries(self.pending)
            if {layout.MANIFEST, layout.PENDING} <= present:
                # The last writer may have been killed while it cleared up.
                with suppress(ReadError):
                    names, job = layout.listed_parts(folder), self.recorded()
                    if job is None or job.export_id in names[0]:
                        self._clear_up(names)
            if layout.MANIFEST in present and not overwrite:
                raise FileExistsError(
                    f"{folder} holds a finished export; pass overwrite=True to replace it"
                )
            yield

    def recorded(self) -> Job | None:
        if not (record := self.pending / _RECORD).found():
            return None
        content = layout.read_document(record)
        with untrusted(str(record)):
            return Job(**content)

    def job_to_resume(self, identity: str, length: int | None, overwrite: bool) -> Job | None:
        advice = "pass overwrite=True to replace it"
        try:
            job = self.recorded()
        except ReadError as error:
            if overwrite:
                return None
            raise ReadError(f"{error}. To start the export again, {advice}") from error
        if job is None or (job.plan == identity and length in (None, job.items)):
            return job
        if overwrite:
            return None
        raise FileExistsError(
            f"{self.folder} holds an unfinished export of another pipeline; {advice}"
        )

    def begin(self, identity: str, keys: PassKeys, items: int, parts: int) -> Job:
        """The pending folder is emptied, never removed: it is what makes readers refuse."""
        job = Job(identity, list(astuple(keys)), secrets.token_hex(4), items, parts)
        atomic.make_folder(self.pending)
        layout.write_document(self.pending / _RECORD, **asdict(job))
        for entry in self.pending.entries():
            if layout.PART_NAME.fullmatch(entry.name):
                atomic.remove(entry)
        return job

    def written(self, job: Job) -> dict[int, Location]:
        """A written part is pending or, if publishing was interrupted, already in place."""
        present = {at.name: at for at in [*self.folder.entries(), *self.pending.entries()]}
        names = (self.part(job, number).name for number in range(job.parts))
        return {number: present[name] for number, name in enumerate(names) if name in present}

    def publish(self, job: Job, count: int) -> None:
        folder, parts = self.folder, [self.part(job, number) for number in range(count)]

        def move_up(part: Location) -> None:
            # By name, since a network disk may list a folder from its cache.
            if found := part.found():
                atomic.move(found, folder / part.name)
            elif not (folder / part.name).found():
                raise FileNotFoundError(f"{part} was written, but is gone; run the export again")

        if self.recorded() != job:  # only where there are no locks
            raise FileExistsError(f"another export has taken over {folder}")
        in_parallel(move_up, parts, folder.is_remote)
        atomic.sync_folder(folder)
        names = [part.name for part in parts]
        layout.write_document(folder / layout.MANIFEST, plan=job.plan, keys=job.keys, parts=names)
        self._clear_up(names)

    def _clear_up(self, names: list[str]) -> None:
        current = set(names)
        for path in self.folder.entries():
            if layout.PART_NAME.fullmatch(path.name) and path.name not in current:
                atomic.remove(path)
        atomic.remove_folder(self.pending)
