"""An iterator's place as JSON, and the checks before it is taken over."""

from __future__ import annotations

import copy
import json
import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from minddata.core.errors import ResumeError
from minddata.core.keys import PassKeys
from minddata.engine.run import Span
from minddata.engine.view import State
from minddata.order.sampling import Sampling, Stage
from minddata.plan.batches import Batch, Unstack
from minddata.plan.combining import Cache
from minddata.plan.fingerprint import fingerprint
from minddata.plan.nodes import Map, Node, Pull, Read, Select, Staged
from minddata.plan.ordering import Recover
from minddata.plan.source import Detail

STATE_VERSION = 1
_NUMBERS = ("seed", "shard_seed", "epoch", "position", "consumed")
_CHECKED = (*_NUMBERS, "plan", "streams", "world_size", "sources", "any_world")


@dataclass(frozen=True)
class Place:
    seed: int
    shard_seed: int
    epoch: int
    position: int = 0
    consumed: int = 0
    streams: State = None

    def span(self) -> Span:
        keys = PassKeys.of(self.seed, self.shard_seed, self.epoch, self.consumed)
        return Span(keys, self.position, self.streams)

    def following(self, epochs: int = 1) -> Place:
        return Place(self.seed, self.shard_seed, self.epoch + epochs)


class States:
    """Saves and loads places in one plan."""

    def __init__(self, plan: Node) -> None:
        self._plan = plan

    @cached_property
    def _fingerprint(self) -> str:
        """On an indexed plan all ranks are at one position, so any rank's state serves them all."""
        plan = with_shards(self._plan, shard_id=0) if self._plan.is_indexed else self._plan
        return fingerprint(plan, Detail.ROWS)

    @cached_property
    def _any_world(self) -> tuple[str, int] | None:
        """If ranks take turns at one global order: a fingerprint without them, and rows a step."""
        nodes = list(self._plan.walk())
        read = nodes[-1]
        is_simple = all(
            isinstance(node, Map | Select | Batch | Unstack)
            or (isinstance(node, Recover) and node.replaces)
            for node in nodes[:-1]
        )
        if not is_simple or not isinstance(read, Read):
            return None
        *earlier, last = read.stages
        if read.source.groups is not None or any(stage.is_sharded for stage in earlier):
            return None
        if not isinstance(last, Sampling) or not last.is_sharded or last.num_samples:
            return None
        plan = with_shards(self._plan, shard_id=0, num_shards=1)
        plan = plan.rebuilt(lambda node: replace(node, size=1) if isinstance(node, Batch) else node)
        rows = last.num_shards * math.prod(node.size for node in self._plan.find(Batch))
        return fingerprint(plan, Detail.ROWS), rows

    def _keepers(self) -> list[Any]:
        keepers = [node.source.keeper() for node in self._plan.find(Pull)]
        return [keeper for keeper in keepers if keeper is not None]

    def save(self, place: Place) -> dict[str, Any]:
        streams = None if self._plan.is_indexed else copy.deepcopy(place.streams)
        state = {"version": STATE_VERSION, "plan": self._fingerprint, **vars(place)}
        state |= {"streams": streams, "world_size": _world_size(self._plan)}
        if streams is None and (keepers := self._keepers()):  # nothing is running between epochs
            state["sources"] = [copy.deepcopy(keeper.state_dict()) for keeper in keepers]
        if self._any_world is not None:
            rows = place.consumed + place.position * self._any_world[1]
            state["any_world"] = {"plan": self._any_world[0], "consumed": rows}
        return state | {"checksum": _checksum(state)}

    def load(self, state: Mapping[str, Any]) -> Place:
        _check_whole(state)
        seed, shard_seed, epoch, position, consumed = (int(state[name]) for name in _NUMBERS)
        if state["plan"] == self._fingerprint:
            for keeper, own in zip(self._keepers(), state.get("sources", ()), strict=False):
                keeper.load_state_dict(copy.deepcopy(own))
            return Place(
                seed, shard_seed, epoch, position, consumed, copy.deepcopy(state["streams"])
            )
        other = state.get("any_world")
        if other and self._any_world and other["plan"] == self._any_world[0]:
            return Place(seed, shard_seed, epoch, 0, int(other["consumed"]))
        if state["world_size"] != _world_size(self._plan) and not (other and self._any_world):
            raise ResumeError(
                f"the state is from {state['world_size']} ranks, and there are "
                f"{_world_size(self._plan)}. Another number needs a source with row access and "
                "num_shards but no num_samples, followed only by map, project, rename and batch"
            )
        raise ResumeError(
            "the state is from another pipeline: its data, steps, arguments or error mode differ"
            + ("" if self._plan.is_indexed else ", or it is another rank's")
        )


def _check_whole(state: object) -> None:
    """A damaged place would give wrong rows without a word, or replay a generator for ever."""
    if not isinstance(state, Mapping) or not isinstance(state.get("version"), int | np.integer):
        raise ResumeError("this is no iterator state of minddata: it has no version")
    if state["version"] != STATE_VERSION:
        raise ResumeError(
            f"the state has version {state['version']}, and this minddata reads version "
            f"{STATE_VERSION}{'; upgrade minddata' * int(state['version'] > STATE_VERSION)}"
        )
    with suppress(TypeError, ValueError, RecursionError):
        if state.get("checksum") == _checksum(state):
            return
    raise ResumeError("the state was damaged or edited: its checksum does not match")


def _checksum(state: Mapping[str, Any]) -> int:
    """Of the state as it comes back from JSON, so that any faithful way of storing it will do."""
    known = {name: state[name] for name in _CHECKED if name in state}
    plain = json.loads(json.dumps(known, default=_as_json, skipkeys=True))
    return zlib.crc32(json.dumps(plain, sort_keys=True).encode())


def _as_json(value: Any) -> object:
    """A source's own state may hold arrays, or objects that only pickle can store."""
    return value.tolist() if hasattr(value, "tolist") else type(value).__name__


def with_shards(plan: Node, **values: Any) -> Node:
    def changed(stage: Stage) -> Stage:
        return replace(stage, **values) if isinstance(stage, Sampling) else stage

    def change(node: Node) -> Node:
        if isinstance(node, Cache):
            return replace(node, plan=node.plan.rebuilt(change))
        if isinstance(node, Staged):
            return replace(node, stages=tuple(map(changed, node.stages)))  # type: ignore[type-var]
        return node

    return plan.rebuilt(change)


def _world_size(plan: Node) -> int:
    return max((stage.num_shards for stage in plan.samplings()), default=1)
