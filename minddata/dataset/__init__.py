"""The fluent `Dataset` and its iterators."""
