"""Damaged headers, scans and embedded indexes through the JPEG kernels, with every access checked.

python -m tests.fuzz_jpeg_index --seconds 3600 --seed 1
"""

import argparse
import faulthandler
import itertools
import json
import os
import signal
import tempfile
import time
from collections import Counter

import numpy as np

from minddata.core.errors import DecodeError
from minddata.kernels import jpeg
from minddata.kernels.jpeg_index import embedded, regions
from tests.jpegs import any_box, any_jpeg, crop

HANG_SECONDS = 120  # the first case compiles
TELLING_BYTES = [0x00, 0x01, 0x0F, 0x10, 0x11, 0x44, 0x7F, 0xC0, 0xC4, 0xD0, 0xD9, 0xDA, 0xDD, 0xFF]


def mutated(rng, data, start, stop):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, count = int(rng.integers(start, stop)), int(rng.choice([1, 1, 2, 8, 40]))
        match int(rng.integers(8)):
            case 0 | 1 | 2:
                data[at : at + 1] = [byte ^ 1 << rng.integers(8) for byte in data[at : at + 1]]
            case 3:
                data[at : at + count] = [rng.choice(TELLING_BYTES)] * count
            case 4:
                data[at : at + count] = rng.bytes(count)
            case 5:
                del data[at : at + count]
            case 6:
                data[at:at] = data[rng.integers(stop) :][:count]
            case 7:
                data[at:] = b"\xff\xd9"[: rng.integers(3)]
    return bytes(data)


def forged(rng, index):
    """Of the right length, so that the kernel has to judge its entries."""
    entries = np.frombuffer(index, ">u8").copy()
    if rng.integers(2):
        entries[rng.integers(len(entries))] = rng.choice(entries)
    else:
        entries[rng.integers(len(entries)) :] += np.uint64(1 << int(rng.integers(64)))
    return mutated(rng, entries.tobytes(), 0, len(index)).ljust(len(index), b"\xff")[: len(index)]


def try_case(rng, sound, index):
    """What was damaged, and how far it got."""
    from minddata.kernels.jpeg_index.splice import splice
    from minddata.kernels.jpeg_index.walk import build_index

    box = any_box(rng, sound.height, sound.width)
    part = rng.choice(["header", "scan", "index", "segment"])
    if part == "index":  # with a checksum that fits, as only a forger could make
        header = jpeg.parse(memoryview(embedded.embed(sound, forged(rng, index))))
        found = embedded.extract(header, embedded.checksum_of(header))
        pixels = regions.decode_by_index(header, found, *box)
        assert pixels is None or pixels.shape == (*box[2:], 3)
        return part, "given up" if pixels is None else "decoded"

    if part == "segment":
        data = embedded.embed(sound, index)
        data = mutated(rng, data, *jpeg.parse(memoryview(data)).index_segments[0])
    else:
        span = (2, sound.scan_at + 14) if part == "header" else (sound.scan_at, len(sound.data))
        data = mutated(rng, sound.data, *span)
    # The kernels must be safe on their own, also with the index of the undamaged file.
    raw = np.frombuffer(data, np.uint8)
    build_index(raw)
    splice(raw, np.frombuffer(index, np.uint8), *box)
    try:
        header = jpeg.parse(memoryview(data))
    except DecodeError:
        return part, "refused"
    index = embedded.extract(header, embedded.checksum_of(header)) or regions.index_of(header)
    box = any_box(rng, header.height, header.width)
    if not index or (pixels := regions.decode_by_index(header, index, *box)) is None:
        return part, "given up"
    assert np.array_equal(pixels, crop(jpeg.decode_strictly(header.data), box))
    return part, "decoded"


def check_that_loads_are_checked():
    import numba

    from minddata.kernels.jpeg_index import bits

    load = numba.njit(lambda array, at: bits.load(array, at))
    for at in (-1, 1):
        try:
            load(np.zeros(8, np.uint8), at)
        except IndexError:
            continue
        raise AssertionError("raw loads are not checked")


def fuzz(seed, files, seconds):
    check_that_loads_are_checked()
    outcomes, deadline = Counter(), time.thread_time() + seconds
    for number in itertools.islice(itertools.count(), files):
        rng = np.random.default_rng([seed, number])
        sound = jpeg.parse(memoryview(any_jpeg(rng, rng.choice([24, 80, 200]))))
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)  # it ends the process
        index = regions.index_of(sound)
        try:
            outcomes.update(" ".join(try_case(rng, sound, index)) for _ in range(50))
        except Exception as error:
            error.add_note(f"seed {seed}, file {number}")
            raise
        if time.thread_time() > deadline:
            break
    return dict(sorted(outcomes.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--files", type=int, help="each is damaged in 50 ways")
    parser.add_argument("--seconds", type=float, default=600, help="of processor time")
    args = parser.parse_args()
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as cache:  # the usual one has unchecked kernels
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=cache)
        print(json.dumps(fuzz(args.seed, args.files, args.seconds)))


if __name__ == "__main__":
    main()
