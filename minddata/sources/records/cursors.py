"""Forward reading of a plain or compressed file, in bounded memory."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from minddata.core.errors import ReadError

_LEAST_AHEAD, _MOST_AHEAD = 1 << 12, 1 << 20
_LONG_HOP = 1 << 14
_MOST_FED = 1 << 16
_MOST_INFLATED_PER_FED = 16
_MOST_BETWEEN_MARKS = 64 << 20
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Cursor(ABC):
    @abstractmethod
    def at(self, offset: int, least: int) -> memoryview:
        """`least` or more bytes from `offset`, fewer only at the end. Offsets never go back."""

    @abstractmethod
    def size(self) -> int:
        """The length of the contents, once `at` has come up short."""


class PlainCursor(Cursor):
    """Reads more and more ahead while records are small, and hops over large ones."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        self._start, self._held, self._ahead = 0, memoryview(b""), _LEAST_AHEAD

    def at(self, offset: int, least: int) -> memoryview:
        end = self._start + len(self._held)
        if offset + least > end:
            is_hop = offset - end > _LONG_HOP
            self._ahead = _LEAST_AHEAD if is_hop else min(2 * self._ahead, _MOST_AHEAD)
            self._file.seek(min(offset, self._size))
            count = min(max(least, self._ahead), max(self._size - offset, 0))
            self._start, self._held = offset, memoryview(self._file.read(count))
        return self._held[offset - self._start :]

    def size(self) -> int:
        return self._size


@dataclass
class _State:
    inflater: Any
    fed: int = 0
    """How much of the file the inflater has been given."""
    position: int = 0
    """How much has come out."""

    def copy(self) -> _State:
        return replace(self, inflater=self.inflater.copy())


class Marks:
    """Places in a compressed file from which inflating can go on. Each takes about 40 kB.

    They lie `spacing` inflated bytes and `file_spacing` compressed bytes apart. zlib's state does
    not pickle, so a copy in another process recovers each mark when it first passes it.
    """

    def __init__(self, spacing: int, file_spacing: int) -> None:
        self.positions = [0]
        self.feed = min(spacing, _MOST_FED)
        self._spacing, self._file_spacing = spacing, file_spacing
        self._states: dict[int, _State] = {}
        self._last_fed = 0

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_states": {}}

    def before(self, offset: int) -> _State:
        for number in reversed(range(bisect_right(self.positions, offset))):
            if (state := self._states.get(self.positions[number])) is not None:
                return state.copy()
        return _State(zlib.decompressobj(_GZIP_OR_ZLIB))

    def note(self, state: _State) -> None:
        """Every pass takes the same steps, so only the first one adds positions."""
        gap = state.position - self.positions[-1]
        is_due = gap >= self._spacing and state.fed - self._last_fed >= self._file_spacing
        if is_due or gap >= _MOST_BETWEEN_MARKS:
            self.positions.append(state.position)
            self._last_fed = state.fed
        nearest = self.positions[bisect_right(self.positions, state.position) - 1]
        if nearest == state.position and nearest not in self._states:
            self._states[nearest] = state.copy()


class InflatingCursor(Cursor):
    """The contents of a gzip or zlib file, from the last mark before `offset`."""

    def __init__(self, file: BinaryIO, marks: Marks, offset: int = 0) -> None:
        self._file, self._marks, self._state = file, marks, marks.before(offset)
        self._held = memoryview(b"")
        file.seek(self._state.fed)

    def at(self, offset: int, least: int) -> memoryview:
        state = self._state
        pieces = [self._held[len(self._held) - max(state.position - offset, 0) :]]
        if state.position >= offset + least:
            return pieces[0]
        while state.position < offset + least and (piece := self._step()) is not None:
            if (wanted := state.position - offset) > 0:
                pieces.append(memoryview(piece)[-wanted:])
        is_one = len(pieces) == 2 and not pieces[0]
        self._held = pieces[1] if is_one else memoryview(b"".join(pieces))
        return self._held

    def size(self) -> int:
        return self._state.position

    def _step(self) -> bytes | None:
        """The next inflated bytes, perhaps none; None at the end."""
        state, feed = self._state, self._marks.feed
        inflater = state.inflater
        data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        if not data:
            data = self._file.read(feed)
            state.fed += len(data)
        if inflater.eof:  # gzip allows further members, and zeros as padding
            if not data:
                return None
            if not (data := data.lstrip(b"\0")):
                state.inflater = _finished()
                return b""
            inflater = state.inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            piece: bytes = inflater.decompress(data, feed * _MOST_INFLATED_PER_FED)
        except zlib.error as error:
            raise ReadError(
                f"offset {state.position}: the compressed data is damaged before byte "
                f"{state.fed} of the file ({error})"
            ) from error
        if not (data or piece or inflater.eof):
            raise ReadError(f"offset {state.position}: the compressed data ends early")
        state.position += len(piece)
        self._marks.note(state)
        return piece


def _finished() -> Any:
    """An inflater at the end of a member, with nothing left over."""
    inflater = zlib.decompressobj()
    inflater.decompress(zlib.compress(b""))
    return inflater
