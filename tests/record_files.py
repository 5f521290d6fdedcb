"""The fixtures of the record formats, and writers for files that real ones would not make."""

import io
import struct
import tarfile
from pathlib import Path

from minddata.sources.records import MindDataset, TFRecordDataset, WebDataset

FIXTURES = Path(__file__).parent / "fixtures" / "records"
SOURCES = {
    "tar": (WebDataset, "rows-{00..01}.tar", "cls", "png"),
    "tar.gz": (WebDataset, "rows.tar.gz", "cls", "png"),
    "tfrecord": (TFRecordDataset, "rows.tfrecord", "label", "image"),
    "tfrecord.gz": (TFRecordDataset, "rows.tfrecord.gz", "label", "image"),
    "tfrecord.zlib": (TFRecordDataset, "rows.tfrecord.zlib", "label", "image"),
    "mindrecord": (MindDataset, "rows.mindrecord1", "label", "image"),
}
"""The class, the files, and the columns of the label and the picture."""


def tar_bytes(members, kind=tarfile.USTAR_FORMAT):
    """Each member is a TarInfo, or a name and its bytes."""
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w", format=kind) as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
            else:
                info = tarfile.TarInfo(member[0])
                info.size = len(member[1])
                archive.addfile(info, io.BytesIO(member[1]))
    return sink.getvalue()


def _shifted(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


_CRC_TABLE = [_shifted(byte) for byte in range(256)]


def plain_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


def checked(data):
    crc = plain_crc32c(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def frame(payload):
    return checked(struct.pack("<Q", len(payload))) + checked(payload)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def sized(field, data):
    return varint(field << 3 | 2) + varint(len(data)) + data


def integers(*numbers):
    return sized(3, sized(1, b"".join(map(varint, numbers))))


def strings(*items):
    return sized(1, b"".join(sized(1, item) for item in items))


def example(**features):
    entries = (sized(1, sized(1, k.encode()) + sized(2, v)) for k, v in features.items())
    return sized(1, b"".join(entries))


def written(path, data):
    path.write_bytes(data)
    return path
