"""Writers of small datasets, each from its format's own description."""

import gzip
import json
import struct

import numpy as np
from PIL import Image

from tests.support import encode, picture

HEIGHT, WIDTH = 12, 20


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def jpeg(seed=0, orientation=1):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(picture(HEIGHT, WIDTH, seed=seed), exif=exif if orientation > 1 else b"")


def idx(values):
    return struct.pack(f">2xBB{values.ndim}I", 8, values.ndim, *values.shape) + values.tobytes()


def write_mnist(root, prefix="train", count=7, suffix=""):
    rng = np.random.default_rng(count)
    images = rng.integers(0, 256, (count, 28, 28), np.uint8)
    labels = rng.integers(0, 10, count, np.uint8)
    pack = gzip.compress if suffix else bytes
    write(root / f"{prefix}-images-idx3-ubyte{suffix}", pack(idx(images)))
    write(root / f"{prefix}-labels-idx1-ubyte{suffix}", pack(idx(labels)))
    return images[..., None], labels.astype(np.uint32)


def write_cifar(path, count=7, classes=(10,)):
    rng = np.random.default_rng([count, *path.name.encode()])
    planes = rng.integers(0, 256, (count, 3, 32, 32), np.uint8)
    labels = rng.integers(0, classes, (count, len(classes)), np.uint8)
    write(path, np.hstack([labels, planes.reshape(count, -1)]).tobytes())
    return planes.transpose(0, 2, 3, 1), labels.astype(np.uint32)


def coco_document(count=7):
    """Picture n has n % 3 objects, listed far apart. It serves every task."""
    images = [
        {"id": 100 - n, "file_name": f"{n}.jpg", "height": HEIGHT, "width": WIDTH}
        for n in range(count)
    ]
    notes = []
    for k in range(2):
        for n in range(count):
            if k < n % 3:
                box = {"id": n + 256 * k, "bbox": [n, k, 2.5, 3], "category_id": 5 + 2 * k}
                box |= {"iscrowd": k, "area": 7.5}
                runs = {"counts": [n, 6, 234 - n], "size": [HEIGHT, WIDTH]}
                more = {"segmentation": runs if k else [[n, 0, 4, 0, 4, 3.5]], "num_keypoints": 2}
                more |= {"keypoints": [n, 1, 2, 0, 0, 0, 5, k, 1], "caption": f"猫 {n} {k}"}
                notes.append({"image_id": 100 - n, **box, **more})
    points = {"keypoints": ["nose", "left_eye", "right_eye"], "supercategory": "", "isthing": 1}
    categories = [{"id": 5, "name": "cat", **points}, {"id": 7, "name": "dog", **points}]
    return {"images": images, "annotations": notes, "categories": categories}


def write_coco(root, task="Detection", count=7, edit=None):
    """CocoDataset's first three arguments."""
    document = coco_document(count)
    for n in range(count):
        write(root / f"images/{n}.jpg", jpeg(n))
    if task == "Panoptic":
        document["annotations"] = [
            {
                "image_id": 100 - n,
                "file_name": f"m{n}.png",
                "segments_info": [a for a in document["annotations"] if a["image_id"] == 100 - n],
            }
            for n in range(count)
        ]
    if edit:
        edit(document)
    return str(root / "images"), str(write(root / "a.json", json.dumps(document))), task


def voc_object(name, corners=(1, 2, 6, 9), more=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    return f"<object><name>{name}</name>{more}<bndbox>{box}</bndbox></object>"


def voc_xml(*objects, size=(HEIGHT, WIDTH)):
    stated = f"<size><width>{size[1]}</width><height>{size[0]}</height></size>"
    return "\n".join(["<annotation>", stated, *objects, "</annotation>"])


def voc_mask(seed):
    return np.random.default_rng(seed).choice(np.uint8([0, 1, 15, 255]), (HEIGHT, WIDTH))


def write_voc(root, count=7):
    """Picture n has n % 3 objects."""
    for n in range(count):
        objects = [
            voc_object("dog", (n, 2, 16, 9)),
            voc_object("cat", more="<difficult>1</difficult>"),
        ]
        write(root / f"Annotations/{n}.xml", voc_xml(*objects[: n % 3]))
        write(root / f"JPEGImages/{n}.jpg", jpeg(n))
        mask = Image.fromarray(voc_mask(n))
        mask.putpalette(np.random.default_rng(0).bytes(768))
        mask.save(write(root / f"SegmentationClass/{n}.png", b""))
    for task in ("Main", "Segmentation"):
        write(root / f"ImageSets/{task}/train.txt", "".join(f"{n}\n" for n in range(count)))
    return str(root)


def manifest_line(source, usage, *names):
    notes = [{"type": "modelarts/image_classification", "name": name} for name in names]
    return json.dumps({"source": str(source), "usage": usage, "annotation": notes}) + "\n"


def write_manifest(root, count=7):
    paths = [write(root / f"images/{n}.jpg", jpeg(n)) for n in range(count)]
    lines = [manifest_line(p, "TRAIN", ["dog", "cat"][n % 2]) for n, p in enumerate(paths)]
    return str(write(root / "a.manifest", "".join(lines)))


def write_csv(root, count=7):
    lines = "".join(f'{n},{n / 4},"猫, {n}"\n' for n in range(count))
    return str(write(root / "a.csv", "id,score,text\n" + lines))


def _mnist(ds, root, **options):
    write_mnist(root, "train", 4)
    write_mnist(root, "t10k", 3)
    return ds.MnistDataset(str(root), **options)


def _cifar10(ds, root, **options):
    write_cifar(root / "test_batch.bin")
    return ds.Cifar10Dataset(str(root), **options)


def _cifar100(ds, root, **options):
    write_cifar(root / "train.bin", classes=(20, 100))
    return ds.Cifar100Dataset(str(root), **options)


def _coco(task):
    return lambda ds, root, **options: ds.CocoDataset(*write_coco(root, task), **options)


def _voc(task):
    return lambda ds, root, **options: ds.VOCDataset(write_voc(root), task, **options)


SOURCES = {
    "mnist": _mnist,
    "cifar10": _cifar10,
    "cifar100": _cifar100,
    **{f"coco {t}": _coco(t) for t in ("Detection", "Stuff", "Panoptic", "Keypoint", "Captioning")},
    **{f"voc {t}": _voc(t) for t in ("Detection", "Segmentation")},
    "manifest": lambda ds, root, **o: ds.ManifestDataset(write_manifest(root), **o),
    "csv": lambda ds, root, **o: ds.CSVDataset(write_csv(root), ",", [0, 0.0, ""], **o),
}
"""Each writes seven rows to a folder, and opens them with the given library."""
