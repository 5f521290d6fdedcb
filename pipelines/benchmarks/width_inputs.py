"""The files that width.py reads. Each is made when a case first asks for it."""

import itertools
import shutil
import subprocess

import annotated_sources
import foreign_files
import numpy as np
import record_sources
from measuring import run_json
from PIL import Image

import minddata as ds

SCALE = 0.25
"""Of the datasets of annotated_sources.py and record_sources.py."""
WRITERS = {
    "tar": "webdataset",
    "tar.gz": "webdataset",
    "tfrecord": "tensorflow",
    "tfrecord.gz": "tensorflow",
    "mindrecord": "mindspore",
}
PICTURES = {  # the count, a size, and Pillow's options
    "JPEG 4:4:4": (128, None, {"format": "JPEG", "quality": 90, "subsampling": 0}),
    "JPEG 4:2:0": (128, None, {"format": "JPEG", "quality": 90, "subsampling": 2}),
    "progressive JPEG": (128, None, {"format": "JPEG", "quality": 90, "progressive": True}),
    "64x64 JPEG": (1024, (64, 64), {"format": "JPEG", "quality": 90}),
    "12-megapixel JPEG": (16, (4000, 3000), {"format": "JPEG", "quality": 90}),
    "PNG": (64, None, {"format": "PNG"}),
    "WebP": (64, None, {"format": "WEBP"}),
}


class Inputs:
    def __init__(self, photos, scratch, pythons):
        self.photos, self.scratch, self.pythons = photos, scratch, pythons
        scratch.mkdir(parents=True, exist_ok=True)
        self._peers = {}

    def peer(self, library):
        """A process in which that library reads records when asked."""
        if library not in self._peers:
            command = [self.pythons[library], record_sources.__file__, "--serve", library]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            self._peers[library] = subprocess.Popen(command, **pipes)
        return self._peers[library]

    def close(self):
        for peer in self._peers.values():
            peer.communicate()

    def _made(self, name, make):
        """Under another name at first, so that an interrupted run leaves no half input."""
        path, unfinished = self.scratch / name, self.scratch / f"unfinished {name}"
        if not path.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            make(unfinished)
            unfinished.rename(path)
        return path

    def _originals(self, count):
        return itertools.islice(itertools.cycle(sorted(self.photos.glob("*/*"))), count)

    def pictures(self, kind):
        count, size, options = PICTURES[kind]

        def make(folder):
            (folder / "class").mkdir(parents=True)
            for number, original in enumerate(self._originals(count)):
                with Image.open(original) as photo:
                    picture = photo.convert("RGB").resize(size or photo.size)
                picture.save(folder / f"class/{number}.{options['format'].lower()}", **options)

        return self._made(kind.replace(":", ""), make)

    def copies(self):
        """2,560 of the photos as they are."""

        def make(folder):
            for number, original in enumerate(self._originals(2560)):
                annotated_sources.write(
                    folder / f"{number // 256}/{number}.jpg", original.read_bytes()
                )

        return self._made("copies", make)

    def exported(self, folder, suffix):
        def make(path):
            photos = ds.ImageFolderDataset(folder, shuffle=False)
            (photos.to_parquet if suffix == "parquet" else photos.to_ipc)(path)

        return str(self._made(f"{folder.name}.{suffix}", make))

    def annotated(self):
        root, rng = self.scratch / "annotated", np.random.default_rng(0)

        def make(mark):  # the manifest holds absolute paths, so the folder cannot be renamed
            annotated_sources.make_arrays(root, rng, SCALE)
            annotated_sources.make_annotated(root, rng, SCALE, self.photos)
            mark.touch()

        self._made("annotated.done", make)
        return root

    def records(self, kind, rows):
        def make(folder):
            job = "--job", "write", kind, rows, folder, self.photos, SCALE
            run_json("record_sources.py", *job, python=self.pythons[WRITERS[kind]])

        return sorted(map(str, self._made(f"{rows}-{kind}", make).glob(f"*.{kind}")))

    def foreign(self, name):
        def make(path):
            is_photos = "photos" in name
            table = (
                foreign_files.pictures(self.photos, 2e8)
                if is_photos
                else foreign_files.tabular(1e8)
            )
            foreign_files.FILES[name](table, path)

        return str(self._made(name, make))
