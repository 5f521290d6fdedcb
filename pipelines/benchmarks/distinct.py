"""Write the eight flips and turns of each photo, so that a first epoch is long enough to time.

python distinct.py PHOTOS TARGET

Each keeps its original's quantisation tables and subsampling.
"""

import sys
from pathlib import Path

from PIL import Image, JpegImagePlugin


def main(photos, target):
    for path in sorted(Path(photos).glob("*/*")):
        folder, photo = Path(target, path.parent.name), Image.open(path)
        folder.mkdir(parents=True, exist_ok=True)
        same = {"qtables": photo.quantization, "subsampling": JpegImagePlugin.get_sampling(photo)}
        for number, turned in enumerate([photo, *map(photo.transpose, Image.Transpose)]):
            turned.save(folder / f"{path.stem}_{number}.jpg", **same)


if __name__ == "__main__":
    main(*sys.argv[1:])
