"""Getting a batch's tensors to a torch device."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch


def each_leaf(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: each_leaf(function, entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [each_leaf(function, entry) for entry in value]
    return function(value)


def _each_tensor(function: Callable[[Any], Any], value: Any) -> Any:
    return each_leaf(lambda leaf: function(leaf) if torch.is_tensor(leaf) else leaf, value)


class Parcel:
    """One column of one item. A worker packs it, and the training thread does the rest."""

    def __init__(self, device: torch.device | None, value: Any) -> None:
        self._device, self._value = device, value

    def send(self) -> None:
        """Start the copy early, where the device can make it while it computes."""

    def receive(self) -> Any:
        if self._device is None:
            return self._value
        return _each_tensor(lambda tensor: tensor.to(self._device), self._value)


class _CudaParcel(Parcel):
    """It goes from pinned memory, on a stream apart from the model's."""

    def __init__(self, stream: torch.cuda.Stream, value: Any) -> None:
        with torch.cuda.device(stream.device):  # or pinning would open a context on GPU 0
            super().__init__(stream.device, _each_tensor(torch.Tensor.pin_memory, value))
        self._stream, self._arrival = stream, None

    def send(self) -> None:
        if self._arrival is None:
            copy = partial(torch.Tensor.to, device=self._device, non_blocking=True)
            with torch.cuda.stream(self._stream):
                self._value = _each_tensor(copy, self._value)
            self._arrival = self._stream.record_event()

    def receive(self) -> Any:
        self.send()
        current = torch.cuda.current_stream(self._device)
        current.wait_event(self._arrival)
        # Otherwise the next copy could take this memory while the model still reads it.
        _each_tensor(lambda tensor: tensor.record_stream(current), self._value)
        return self._value


def courier(device: Any) -> Callable[[Any], Parcel]:
    """What packs values for `device`."""
    if device is None:
        return partial(Parcel, None)
    found = torch.empty(0, device=device).device  # a missing device fails here, not on a worker
    if found.type == "cuda":
        return partial(_CudaParcel, torch.cuda.Stream(found))
    return partial(Parcel, found)
