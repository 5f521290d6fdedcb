"""Which epoch a dataset's next pass is."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence

from minddata.core.keys import PassKeys
from minddata.core.settings import settings
from minddata.core.turns import Turns

_counting = Turns()


class Epochs:
    """Counts one dataset's passes.

    A derived dataset starts from the passes that its parents have fed since the seed was set, so
    `data.take(100)` written inside an epoch loop moves on as `data` would.
    """

    def __init__(self, parents: Sequence[Epochs] = ()) -> None:
        ancestors = (each for parent in parents for each in parent._lineage())
        self._ancestors: list[Epochs] = list(dict.fromkeys(ancestors))
        self._fed: dict[int, int] = {}
        self._unseeded = secrets.randbits(53)  # any reader of JSON keeps that many
        self.pinned: int | None = None
        self._next: int = max((parent._inherited() for parent in parents), default=0)

    def _inherited(self) -> int:
        return next(
            (e._fed[settings.seedings] for e in self._lineage() if settings.seedings in e._fed), 0
        )

    def _lineage(self) -> Iterator[Epochs]:
        yield self
        yield from self._ancestors

    @property
    def upcoming(self) -> int:
        return next(
            (each.pinned for each in self._lineage() if each.pinned is not None), self._next
        )

    @property
    def seed(self) -> int:
        return self._unseeded if settings.seed is None else settings.seed

    def upcoming_pass(self) -> PassKeys:
        return PassKeys.of(self.seed, settings.shard_seed, self.upcoming)

    def go_to(self, epoch: int) -> None:
        self._next = epoch

    def begin(self, resumed: int | None = None) -> int:
        """Take the next epoch, or a state's. Passes that begin at once get one each."""
        with _counting():
            self._next = self._next if resumed is None else resumed
            epoch, seedings = self.upcoming, settings.seedings
            self._next = epoch + 1
            for each in self._lineage():
                each._fed = {seedings: max(each._fed.get(seedings, 0), epoch + 1)}
        return epoch

    def begin_pass(self) -> PassKeys:
        return PassKeys.of(self.seed, settings.shard_seed, self.begin())
