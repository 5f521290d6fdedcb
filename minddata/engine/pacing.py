"""How much work goes into a morsel, and how far ahead it runs. Neither changes any result."""

from __future__ import annotations

import math

MORSEL_SECONDS = 0.07
JOB_BYTES = 8 << 20
PREFETCH_BYTES = 128 << 20
PREFETCH_BYTES_PER_WORKER = 64 << 20
FIRST_MORSEL_ROWS = 4
UNSIZED_MORSEL_ROWS = 1024
"""Where only making a row tells its size, the next ones may be far larger than the last."""
_MAX_GROWTH = 16
_FIRST_MORSELS_PER_WORKER = 16


class Pacing:
    """Sizes morsels from the time and bytes that the latest rows took.

    A morsel is long enough to spread the engine's own Python thinly, and short enough to share
    out evenly and to stop quickly.
    """

    def __init__(self, workers: int, rows_per_item: int, max_rows: int, max_jobs: int) -> None:
        self.workers, self._rows_per_item, self._max_rows = workers, rows_per_item, max_rows
        self._max_jobs = max(max_jobs, workers + 1)
        self._budget = max(PREFETCH_BYTES, workers * PREFETCH_BYTES_PER_WORKER)
        self._item_bytes: float | None = None
        self.finished: list[int] = []
        """The bytes of each job that is done, and not yet taken."""
        self._waiting, self._is_growing = 0.0, True
        self.morsel_rows = min(FIRST_MORSEL_ROWS, max_rows)

    def for_items_of(self, rows_per_item: int) -> Pacing:
        return Pacing(self.workers, rows_per_item, self._max_rows, self._max_jobs)

    def note_waiting(self, items: int, seconds: float) -> None:
        """Time that a stream took to come up with items, which no task has counted."""
        self._waiting = seconds / items

    @property
    def items_per_job(self) -> int:
        """A job is a morsel of several items, or one item that may take several morsels."""
        fitting = int(JOB_BYTES / max(self._item_bytes or 1, 1))
        return max(1, min(self.morsel_rows // self._rows_per_item, fitting))

    def morsels_for(self, rows: int, is_last: bool = False) -> int:
        """Into how many morsels to cut a job, so that those within the budget busy all workers."""
        if self._item_bytes is None:
            return min(-(-rows // self.morsel_rows), _FIRST_MORSELS_PER_WORKER * self.workers)
        jobs = self._budget // max(self._item_bytes * self.items_per_job, 1)
        # The last job of a pass has none behind it for the other workers.
        sharing = 1 if is_last and 4 * rows >= self.morsel_rows else max(jobs - 1, 1)
        return max(round(rows / self.morsel_rows), math.ceil(self.workers / sharing))

    def is_over_budget(self) -> bool:
        """The rows have turned out larger than the earlier ones suggested."""
        return len(self.finished) > 1 and sum(self.finished) > self._budget

    def has_room(self, jobs: int, items: int) -> bool:
        """Whether another job may join the `jobs` that hold `items` undelivered items."""
        # Until morsels have their size, just keep the workers busy: small ones cost more per row.
        is_idle = items * self._rows_per_item < self.workers * self.morsel_rows
        if self.is_over_budget():
            return False
        if self._item_bytes is None:
            return is_idle
        if jobs < 2:
            return True
        if self._is_growing and not is_idle:
            return False
        wanted = (items + self.items_per_job) * self._item_bytes
        return jobs < self._max_jobs and wanted <= self._budget

    def record(self, items: int, seconds: float, size: int) -> None:
        rows = items * self._rows_per_item
        # Sizes fall back slowly, so that a few small rows do not open the gates.
        self._item_bytes = max(size / items, (self._item_bytes or 0) * 0.75)
        fitting = MORSEL_SECONDS * rows / max(seconds + self._waiting * items, 1e-9)
        fitting = min(math.ceil(fitting), self._max_rows)
        rows = min(fitting, max(rows, self.morsel_rows * _MAX_GROWTH))
        self._is_growing, self.morsel_rows = rows > 4 * self.morsel_rows, rows
