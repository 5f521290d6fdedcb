"""Which epoch a dataset's next pass is."""

from __future__ import annotations

from minddata.core.keys import PassKeys
from minddata.core.settings import settings


class Epochs:
    """Counts one dataset's passes.

    A derived dataset starts from the passes that its parent has fed since the seed was set, so
    `data.take(100)` written inside an epoch loop moves on as `data` would.
    """

    def __init__(self, parent: Epochs | None = None) -> None:
        self._parent = parent
        self._fed: dict[int, int] = {}
        self.upcoming = 0 if parent is None else parent._inherited()

    def _inherited(self) -> int:
        own = self._fed.get(settings.seedings)
        return own if own is not None else self._parent._inherited() if self._parent else 0

    def begin(self) -> int:
        epoch, self.upcoming = self.upcoming, self.upcoming + 1
        ancestor: Epochs | None = self
        while ancestor is not None:
            fed = max(ancestor._fed.get(settings.seedings, 0), epoch + 1)
            ancestor._fed, ancestor = {settings.seedings: fed}, ancestor._parent
        return epoch

    def begin_pass(self) -> PassKeys:
        return PassKeys.of(settings.seed_or_fresh(), settings.shard_seed, self.begin())
