"""Runs users' code where its `Workers` say, and no more of it at once than they allow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from minddata.core.pool import Task
from minddata.core.settings import settings
from minddata.engine import processes
from minddata.engine.view import Context
from minddata.ops.row_key import global_random_state, warn_of_global_random
from minddata.plan.source import Workers

T = TypeVar("T")


class Caller:
    def __init__(
        self,
        owner: object,
        code: Callable[..., Any],
        workers: Workers,
        context: Context,
        is_users: bool = True,
    ) -> None:
        """`owner` stays the same from pass to pass; `code` is its part that may be pickled."""
        self._code, self._limit, self._pool = code, workers.limit, context.pool
        self._recent = context.recent_calls[id(owner)] if workers.limit else None
        self._payload = None
        if workers.in_processes and processes.ARE_AVAILABLE:
            if owner not in context.payloads:
                context.payloads[owner] = processes.Payload.of(code)
            self._payload = context.payloads[owner]
        self._watches_globals = (
            is_users and settings.seed is not None and not settings.warned_of_global_random
        )

    def submit(self, stage: str, work: Callable[..., T], *inputs: Task[Any]) -> Task[T]:
        """`work` is to call `self`. It starts when the call `limit` places before it is done."""
        if self._recent is None:
            return self._pool.submit(stage, work, *inputs)
        earlier = [self._recent.popleft()] if len(self._recent) == self._limit else []
        task = self._pool.submit(stage, work, *inputs, after=earlier)
        self._recent.append(task)
        return task

    def __call__(self, *arguments: Any) -> Any:
        if self._payload is not None:
            return processes.call(self._payload, arguments)
        if not self._watches_globals:
            return self._code(*arguments)
        # Only on the first morsel, while the training loop is most likely waiting for it.
        self._watches_globals, before = False, global_random_state()
        result = self._code(*arguments)
        if global_random_state() != before:
            warn_of_global_random()
        return result
