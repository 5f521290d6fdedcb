"""The progress bar of an export. It shows only on a terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from minddata.plan.nodes import Node

T = TypeVar("T")
Advance: TypeAlias = Callable[[int], object]


@contextmanager
def progress(plan: Node, name: str, total: int | None, done: int = 0) -> Iterator[Advance]:
    from tqdm import tqdm

    unit = " batches" if plan.batch_depth else " rows"
    with tqdm(total=total, initial=done, desc=name, unit=unit, disable=None) as bar:
        yield bar.update


def counted(batches: Iterable[T], items_in: Callable[[T], int], advance: Advance) -> Iterator[T]:
    for batch in batches:
        yield batch
        advance(items_in(batch))
