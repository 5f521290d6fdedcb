"""Process-wide settings. Set them before you create an iterator."""

import random
from itertools import count

import numpy as np

from minddata.core import check
from minddata.core.settings import ErrorSamplesMode as ErrorSamplesMode
from minddata.core.settings import settings

_MAX_SEED = 2**32 - 1
_MINDSPORE_DEFAULT_SEED = 5489


def set_seed(seed: int) -> None:
    """Make shuffles and random ops repeatable. Also seeds `random` and `numpy.random`."""
    settings.seed = check.integer("seed", seed, 0, _MAX_SEED)
    settings.seedings += 1
    settings.direct_calls = count()
    random.seed(settings.seed)
    np.random.seed(settings.seed)


def get_seed() -> int:
    """The seed. Until one is set, every run differs and this gives 5489, as MindSpore does."""
    return _MINDSPORE_DEFAULT_SEED if settings.seed is None else settings.seed


def set_shard_seed(seed: int) -> None:
    """The seed of sharded shuffles, 0 by default. It must be the same on all ranks."""
    settings.shard_seed = check.integer("seed", seed, 0, _MAX_SEED)


def get_shard_seed() -> int:
    return settings.shard_seed


def set_num_parallel_workers(num: int) -> None:
    """Threads per iterator. The default is the number of cores that the process may use."""
    settings.workers = check.integer("num", num, 1, 1024)


def get_num_parallel_workers() -> int:
    return settings.worker_count()


def set_prefetch_size(size: int) -> None:
    """How many batches or morsels may be prepared ahead. A byte budget also applies."""
    settings.prefetch_size = check.integer("size", size, 1)


def get_prefetch_size() -> int:
    return settings.prefetch_size


def set_shuffle_bytes(size: int) -> None:
    """Memory for mixing the row groups of a shuffled Parquet source, 1 GiB by default.

    A source takes the value when it is created. Another budget gives another order.
    """
    settings.shuffle_bytes = check.integer("size", size, 1)


def get_shuffle_bytes() -> int:
    return settings.shuffle_bytes


def set_jpeg_index_bytes(size: int) -> None:
    """Memory for the indexes that let a crop skip the rest of a JPEG, 1 GiB by default.

    Once it is full, no more are kept. Pixels are the same either way.
    """
    settings.jpeg_index_bytes = check.integer("size", size, 0)


def get_jpeg_index_bytes() -> int:
    return settings.jpeg_index_bytes


def set_max_image_pixels(pixels: int) -> None:
    """Refuse to decode a picture whose height times width is above this, 2**30 by default."""
    settings.max_image_pixels = check.integer("pixels", pixels, 1)


def get_max_image_pixels() -> int:
    return settings.max_image_pixels


def set_max_record_bytes(size: int) -> None:
    """Refuse a record, picture file or inflated IDX file above this size, 1 GiB by default."""
    settings.max_record_bytes = check.integer("size", size, 1, 2**31 - 1)


def get_max_record_bytes() -> int:
    return settings.max_record_bytes


def set_max_nesting(depth: int) -> None:
    """Refuse a file whose JSON nests deeper, 64 by default."""
    settings.max_nesting = check.integer("depth", depth, 1, 512)


def get_max_nesting() -> int:
    return settings.max_nesting


def set_error_samples_mode(error_samples_mode: ErrorSamplesMode) -> None:
    """Raise on a bad row (RETURN), put the next good one in its place (REPLACE), or SKIP it."""
    settings.error_mode = check.member("error_samples_mode", error_samples_mode, ErrorSamplesMode)


def get_error_samples_mode() -> ErrorSamplesMode:
    return settings.error_mode


def set_enable_shared_mem(enable: bool) -> None:
    """Nothing to tune: worker processes use unnamed shared memory, which needs no /dev/shm."""
    check.flag("enable", enable)


def set_numa_enable(numa_enable: bool) -> None:
    """Nothing to tune: threads run wherever the process's CPU affinity allows."""
    check.flag("numa_enable", numa_enable)
