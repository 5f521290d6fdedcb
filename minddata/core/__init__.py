"""Types, blocks of rows, random keys, settings and the thread pool."""
