"""Iterators over a dataset's rows or batches."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from operator import length_hint
from typing import Any, Generic, Self, TypeVar

from minddata.core import check
from minddata.core.settings import ErrorSamplesMode, settings
from minddata.core.tensor import as_tensors
from minddata.core.turns import Turns
from minddata.dataset.cautions import warn_of_uneven_ranks
from minddata.dataset.epochs import Epochs
from minddata.dataset.state import Place, States
from minddata.engine.run import Finish, Run
from minddata.engine.view import Report
from minddata.ops.pictures import user_arrays
from minddata.plan.nodes import Node
from minddata.plan.recovery import with_recovery

Row = TypeVar("Row")


class DatasetIterator(ABC, Generic[Row]):
    """Each `for` over it is one epoch, and starts a new one even after a `break`."""

    def __init__(self, plan: Node, epochs: Epochs, num_epochs: int, output_numpy: bool) -> None:
        if check.integer("num_epochs", num_epochs, -1) == 0:
            raise ValueError("num_epochs must be positive, or -1 for no limit")
        self._mode = settings.error_mode
        self._plan = with_recovery(plan, self._mode)
        warn_of_uneven_ranks(self._plan)
        self._epochs, self._epochs_left, self._num_epochs = epochs, num_epochs, num_epochs
        self._output_numpy = check.flag("output_numpy", output_numpy)
        self._states = States(self._plan)
        self._own_seeds: tuple[int, int] | None = None
        """From a loaded state. They hold until `set_seed`."""
        self._seedings = settings.seedings
        self._run: Run | None = None
        self._prepared: Place | None = None
        """Where the run goes on after this epoch."""
        self._place: Place | None = None
        """The end of the block in hand; None between epochs."""
        self._loaded: Place | None = None
        self._rows: Iterator[Row] = iter(())
        self._fetching = Turns()
        self._report, self._items, self._waited = Report(), 0, 0.0
        self._seconds: Counter[str] = Counter()

    @abstractmethod
    def _as_rows(self, columns: Sequence[Sequence[Any]]) -> list[Row]: ...

    def _finish(self) -> Finish:
        """What the workers make of each column, for `_as_rows`."""
        return user_arrays

    def get_col_names(self) -> list[str]:
        return list(self._plan.schema)

    def __iter__(self) -> Iterator[Row]:
        if self._place is not None:
            self.close()
            self._place = None
        return _Epoch(self)

    def __next__(self) -> Row:
        if (row := next(self._rows, None)) is not None:
            return row
        with self._fetching():
            return self._next_fetched()

    def _next_fetched(self) -> Row:
        while (row := next(self._rows, None)) is None:
            try:
                has_more = self._fetch()
            except BaseException:  # also Ctrl-C: the run may be a block ahead of the place
                self.close()
                raise
            if not has_more:
                raise StopIteration
        return row

    def state_dict(self) -> dict[str, Any]:
        """The place after the last delivered row, as JSON values. Prefetch does not move it."""
        return self._states.save(self._delivered() or self._loaded or self._next_epoch())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next `for` gives the rest of the state's epoch. Another pipeline's is refused."""
        self.close()
        place = self._states.load(state)
        self._place, self._loaded = None, place
        self._own_seeds, self._seedings = (place.seed, place.shard_seed), settings.seedings
        self._epochs.go_to(place.epoch)

    def stats(self) -> dict[str, Any]:
        """Items delivered, seconds that you waited and that each stage worked, and bad rows."""
        seconds = self._seconds + Counter(self._run.seconds_by_stage if self._run else {})
        bad = list(self._report.recovered)
        return {
            "items": self._items - length_hint(self._rows),
            "waiting_seconds": self._waited,
            "stage_seconds": dict(seconds.most_common()),
            "skipped": bad if self._mode is ErrorSamplesMode.SKIP else [],
            "replaced": bad if self._mode is ErrorSamplesMode.REPLACE else [],
            "unlisted": self._report.unlisted,
        }

    def close(self) -> None:
        """Stop the workers and drop what they prepared. The state stays."""
        self._items -= length_hint(self._rows)
        self._place, self._rows = self._delivered(), iter(())
        run, self._run = self._run, None
        if run is not None:
            run.close()
            self._seconds.update(run.seconds_by_stage)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _delivered(self) -> Place | None:
        place, rows = self._place, self._rows
        return place and replace(place, position=place.position - length_hint(rows))

    def _next_epoch(self) -> Place:
        if self._seedings != settings.seedings:
            self._own_seeds, self._seedings = None, settings.seedings
        seeds = self._own_seeds or (self._epochs.seed, settings.shard_seed)
        return Place(*seeds, self._epochs.upcoming)

    def _begin_epoch(self) -> Place:
        if self._epochs_left == 0:
            raise RuntimeError(
                f"the iterator was created with num_epochs={self._num_epochs}, and they are used up"
            )
        loaded, self._loaded = self._loaded, None
        epoch = self._epochs.begin(loaded.epoch if loaded else None)
        place = replace(self._next_epoch(), epoch=epoch)
        if loaded is not None and loaded.epoch == place.epoch:
            place = loaded
        if place != self._prepared:
            self.close()
        self._epochs_left -= 1
        self._prepared = place.following()
        return place

    def _fetch(self) -> bool:
        self._rows = iter(())
        place = self._place = self._place or self._begin_epoch()
        if self._run is None or not self._run.is_usable:  # a forked child has no threads
            later = count(1) if self._epochs_left < 0 else range(1, self._epochs_left + 1)
            spans = map(Place.span, chain([place], map(place.following, later)))
            self._run = Run(self._plan, spans, self._finish(), self._report)
        asked = time.perf_counter()
        run = self._run
        block = run.next_block()
        self._waited += time.perf_counter() - asked
        if block is None:
            self._place = None
            if self._epochs_left == 0:
                self.close()
            return False
        columns: list[Any] = list(block.columns.values())
        if not self._output_numpy:
            columns = [map(as_tensors, values) for values in columns]
        rows = iter(self._as_rows(columns))
        place = replace(place, position=place.position + len(block), streams=run.state)
        self._rows, self._place, self._items = rows, place, self._items + len(block)
        return True


class _Epoch(Generic[Row]):
    """What `for` iterates. Unlike its owner, it keeps its place when `iter` is called on it."""

    def __init__(self, owner: DatasetIterator[Row]) -> None:
        self._owner, self._is_over = owner, False
        self.state_dict, self.load_state_dict = owner.state_dict, owner.load_state_dict
        self.stats, self.close = owner.stats, owner.close

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        if not self._is_over and (row := next(self._owner._rows, None)) is not None:
            return row
        with self._owner._fetching():
            if self._is_over:
                raise StopIteration
            try:
                return self._owner._next_fetched()
            except Exception:
                self._is_over = True
                raise


class TupleIterator(DatasetIterator[list[Any]]):
    def _as_rows(self, columns: Sequence[Sequence[Any]]) -> list[list[Any]]:
        return list(map(list, zip(*columns, strict=True)))


class DictIterator(DatasetIterator[dict[str, Any]]):
    def _as_rows(self, columns: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
        names = self.get_col_names()
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
