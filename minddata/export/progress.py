"""The progress bar of an export. It shows only on a terminal."""

from collections.abc import Iterator

import pyarrow as pa

from minddata.export.records import Records


def with_progress(records: Records, items: int | None, name: str) -> Iterator[pa.RecordBatch]:
    from tqdm import tqdm

    unit = " batches" if records.depth else " rows"
    with tqdm(total=items, desc=name, unit=unit, disable=None) as bar:
        for batch in records.items():
            yield batch
            bar.update(records.items_in(batch))
