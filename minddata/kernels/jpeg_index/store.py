"""Indexes in memory, for the whole process. They are found by checksum, so none goes stale."""

from minddata.core.settings import settings

_OVERHEAD = 150  # bytes of a dict entry, its key and a bytes object


class Store:
    """It never evicts: in shuffled epochs, what is dropped is needed as soon as what came."""

    def __init__(self) -> None:
        self._indexes: dict[int, bytes | None] = {}
        self.nbytes = 0

    def get(self, checksum: int) -> bytes | None:
        """Empty for a file that we cannot seek in."""
        return self._indexes.get(checksum)

    def has_met(self, checksum: int) -> bool:
        return checksum in self._indexes

    def has_room(self, size: int) -> bool:
        return self.nbytes + _OVERHEAD + size <= settings.jpeg_index_bytes

    def put(self, checksum: int, index: bytes | None) -> None:
        """None only notes that we have met the file."""
        size = len(index or b"")
        if self.has_room(size) and self.get(checksum) is None:
            self.nbytes += size + (0 if self.has_met(checksum) else _OVERHEAD)
            self._indexes[checksum] = index


store = Store()
