"""The process-wide settings behind `minddata.config`."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from itertools import count
from pathlib import Path


class ErrorSamplesMode(IntEnum):
    """What happens to a row that cannot be read or transformed."""

    RETURN = 0
    REPLACE = 1
    SKIP = 2


@dataclass
class Settings:
    seed: int | None = None
    seedings: int = 0
    """How often the seed was set."""
    direct_calls: Iterator[int] = field(default_factory=count)
    shard_seed: int = 0
    workers: int | None = None
    prefetch_size: int = 16
    shuffle_bytes: int = 1 << 30
    jpeg_index_bytes: int = 1 << 30
    max_image_pixels: int = 1 << 30
    max_record_bytes: int = 1 << 30
    max_nesting: int = 64
    error_mode: ErrorSamplesMode = ErrorSamplesMode.RETURN
    warned_of_global_random: bool = False

    def worker_count(self) -> int:
        return self.workers or usable_cores()


settings = Settings()


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(allowed or 1, _own_quota()))


@cache
def _own_quota() -> float:
    membership = Path("/proc/self/cgroup")
    lines = membership.read_text().splitlines() if membership.exists() else []
    return cgroup_quota(Path("/sys/fs/cgroup"), lines)


def cgroup_quota(root: Path, memberships: list[str]) -> float:
    """Whole cores allowed by the tightest limit on the given groups and their parents."""
    limits = [math.inf]
    for line in memberships:
        _, controllers, group = line.split(":", 2)
        if not controllers:
            top, files = root, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            top, files = root / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        below = Path(group.lstrip("/"))
        for folder in (top / part for part in (below, *below.parents)):
            if (folder / files[0]).exists():
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                if quota.isdigit():  # "max" and "-1" mean no limit
                    limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)
