"""Write photos to one file that trains at full speed from the first epoch.

    python pipelines/prepare.py FOLDER TARGET.arrow [--long-side 500] [--quality 90]

It makes FFCV's trade: photos are shrunk and encoded again, which loses some detail. With
`--originals` they keep every pixel, and only gain an index. Read the file with `ArrowDataset`.
"""

import argparse
from pathlib import Path

import minddata as ds
from minddata import vision


def prepared(folder, long_side=500, quality=90):
    ops = [
        vision.Decode(min_size=long_side),
        vision.LimitSize(long_side),
        vision.Encode("jpeg", quality),
        vision.IndexJpeg(),
    ]
    return ds.ImageFolderDataset(folder, shuffle=False).map(ops, "image")


def indexed(folder):
    return ds.ImageFolderDataset(folder, shuffle=False).map(vision.IndexJpeg(), "image")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("target", type=Path, help="IPC, or Parquet if it ends in .parquet")
    parser.add_argument("--long-side", type=int, default=500)
    parser.add_argument("--quality", type=int, default=90)
    parser.add_argument("--originals", action="store_true")
    args = parser.parse_args()
    if args.originals and (args.long_side, args.quality) != (500, 90):
        parser.error("--originals keeps the size and quality as they are")
    photos = (
        indexed(args.folder)
        if args.originals
        else prepared(args.folder, args.long_side, args.quality)
    )
    (photos.to_parquet if args.target.suffix == ".parquet" else photos.to_ipc)(args.target)
