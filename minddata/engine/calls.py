"""Runs users' code where its `Workers` say, and no more of it at once than they allow."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

from minddata.core.settings import settings
from minddata.core.task import Task
from minddata.engine import processes
from minddata.engine.payload import Payload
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
        self._code, self._workers, self._pool = code, workers, context.pool
        self._recent, self._is_users = context.recent_calls, is_users
        for key, tasks in list(self._recent.items()):  # or each pass would leave a morsel there
            if all(task.done for task in tasks):
                self._recent.pop(key, None)
        self._payload = None
        if workers.in_processes and processes.ARE_AVAILABLE:
            if owner not in context.payloads:
                context.payloads[owner] = Payload.of(code)
            self._payload = context.payloads[owner]
        self._watches_globals = settings.seed is not None and not settings.warned_of_global_random

    def submit(self, stage: str, work: Callable[..., T], *inputs: Task[Any]) -> Task[T]:
        """`work` is to call `self`. It starts when the call `limit` places before it is done."""
        if self._workers.limit is None:
            return self._pool.submit(stage, work, *inputs)
        recent = self._recent.setdefault(self._workers, deque())
        earlier = [recent.popleft()] if len(recent) == self._workers.limit else []
        task = self._pool.submit(stage, work, *inputs, after=earlier)
        recent.append(task)
        return task

    def __call__(self, *arguments: Any) -> Any:
        if not self._is_users:
            return self._code(*arguments)
        with self._pool.in_users_code():
            if self._payload is not None:
                return processes.call(self._payload, arguments)
            with self._workers.turns() if self._workers.limit else nullcontext():
                return self._call_here(arguments)

    def _call_here(self, arguments: tuple[Any, ...]) -> Any:
        if not self._watches_globals:
            return self._code(*arguments)
        # Only on the first morsel, while the training loop is most likely waiting for it.
        self._watches_globals, before = False, global_random_state()
        result = self._code(*arguments)
        if global_random_state() != before:
            warn_of_global_random()
        return result
