"""Other writers' dictionaries and views, in the form that an IPC file needs."""

import pyarrow as pa

from minddata.core import buffers
from minddata.storage import nested


class WritableBatches:
    """Called on the batches of one file, in order."""

    def __init__(self, schema: pa.Schema) -> None:
        self._has_work = any(nested.holds(field.type, nested.shares_values) for field in schema)
        self._dictionaries: dict[nested.Place, pa.Array] = {}

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not self._has_work:
            return batch
        arrays = [
            nested.changed(array, nested.shares_values, self._writable, (position,))
            for position, array in enumerate(batch.columns)
        ]
        return pa.record_batch(arrays, schema=batch.schema)

    def _writable(self, array: pa.Array, place: nested.Place) -> pa.Array:
        if array.type in buffers.VIEWS:  # a slice would be written with all its parent's bytes
            return nested.compacted(array)
        return self._on_one_dictionary(array, place)

    def _on_one_dictionary(self, array: pa.Array, place: nested.Place) -> pa.Array:
        """A file's dictionary may grow, but not be replaced."""
        import pyarrow.compute as pc

        known = self._dictionaries.setdefault(place, array.dictionary)
        if known.equals(array.dictionary):
            return array
        is_new = pc.invert(pc.is_in(array.dictionary, known))
        known = pa.concat_arrays([known, array.dictionary.filter(is_new)])
        self._dictionaries[place] = known
        indices = pc.index_in(array.dictionary, known).take(array.indices)
        kind = array.type
        return pa.DictionaryArray.from_arrays(
            indices.cast(kind.index_type), known, ordered=kind.ordered
        )
