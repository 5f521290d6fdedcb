"""Where a directly called op gets its randomness."""

import threading

from minddata.core.keys import derive
from minddata.core.settings import settings


class _RowKey(threading.local):
    state: list[int] | None = None
    """While a user's function runs in `map`: its row's key, and the calls made so far."""

    def next(self) -> int:
        if self.state is None:
            return derive(settings.seed_or_fresh(), next(settings.direct_calls))
        self.state[1] += 1
        return derive(*self.state)


row_key = _RowKey()
