"""Where a recipe's training loop would stand."""

import time


def report(title, dataset):
    """Run one epoch, and print what it gave."""
    start = time.perf_counter()
    with dataset.create_tuple_iterator(num_epochs=1, output_numpy=True) as batches:
        count = sum(len(batch[0]) for batch in batches)
    print(f"{title}: {count} rows, {count / (time.perf_counter() - start):,.0f} a second")
    print(f"  {dataset.schema}")
